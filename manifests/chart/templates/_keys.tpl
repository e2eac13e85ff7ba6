{{/* scripts/render-keys writes this file. */}}

{{/* A regular expression for the keys that each set may write. */}}
{{- define "gpu-labeller.setKeys" -}}
gpu: 'gpu-labeller\.feature\.node\.kubernetes\.io/.*'
amd: 'amd\.com/(gpu\.device-id(\..*)?|gpu\.product-name(\..*)?|gpu\.family(\..*)?|gpu\.vram(\..*)?|gpu\.cu-count(\..*)?|gpu\.simd-count(\..*)?|gpu\.driver-version(\..*)?|gpu\.driver-src-version(\..*)?|gpu\.compute-memory-partition(\..*)?|gpu\.compute-partitioning-supported(\..*)?|gpu\.memory-partitioning-supported(\..*)?|gpu\.firmware(\..*)?)|beta\.amd\.com/(gpu\.device-id(\..*)?|gpu\.product-name(\..*)?|gpu\.family(\..*)?|gpu\.vram(\..*)?|gpu\.cu-count(\..*)?|gpu\.simd-count(\..*)?|gpu\.driver-version(\..*)?|gpu\.driver-src-version(\..*)?|gpu\.compute-memory-partition(\..*)?|gpu\.compute-partitioning-supported(\..*)?|gpu\.memory-partitioning-supported(\..*)?|gpu\.firmware(\..*)?)'
nvidia: 'nvidia\.com/(gpu\.count|gpu\.product|gpu\.family|gpu\.mode|gpu\.machine|gpu\.memory|gpu\.clique|gpu\.multiprocessors|gpu\.replicas|gpu\.sharing-strategy|mig\.capable|mig\.strategy|mps\.capable|gpu\.compute\.[a-z]+|gpu\.engines\.[a-z]+|gpu\.slices\.[a-z]+|cuda\.driver-version\.[a-z]+|cuda\.driver\.[a-z]+|cuda\.runtime-version\.[a-z]+|cuda\.runtime\.[a-z]+|mig-[0-9]+[cg]\..*|vgpu\.present|vgpu\.host-driver-version|vgpu\.host-driver-branch)'
intel: 'gpu\.intel\.com/(device-id\..*|product|device\.count|family)|intel\.feature\.node\.kubernetes\.io/gpu'
nfd: 'feature\.node\.kubernetes\.io/(pci-((03[0-9a-f]{2}|1200)_)?(1002|10de|8086)\.present|amd-gpu|amd-vgpu)'
hami: 'gpu'
gke: 'cloud\.google\.com/gke-accelerator'
system: 'feature\.node\.kubernetes\.io/(system-os_release\.[A-Z_]+(\.major|\.minor)?|kernel-version\.[a-z]+|pci-15b3\.present)'
skypilot: 'skypilot\.co/accelerator'
{{- end }}

{{/* The same for the keys that a rule may copy. */}}
{{- define "gpu-labeller.declaredKeys" -}}
gpu: 'gpu-labeller\.feature\.node\.kubernetes\.io/(present|device-id|family|card-vram-gib|compute-units|simds|shared-memory-gib|virtual|partition|partitions|ambiguous|compute-capability|dtype\.bf16|dtype\.fp8|dtype\.fp4|encode\.hevc|encode\.av1|form-factor|interconnect|rdma|ready|ready-count|problem|count(\..+)?|vendor(\..+)?|model(\..+)?|arch(\..+)?|vram-gib(\..+)?|driver\..+|kind\..+|driver-major\..+|driver-version\..+)'
amd: 'amd\.com/(gpu\.device-id(\..*)?|gpu\.product-name(\..*)?|gpu\.family(\..*)?|gpu\.vram(\..*)?|gpu\.cu-count(\..*)?|gpu\.simd-count(\..*)?|gpu\.driver-version(\..*)?|gpu\.driver-src-version(\..*)?|gpu\.compute-memory-partition(\..*)?|gpu\.compute-partitioning-supported(\..*)?|gpu\.memory-partitioning-supported(\..*)?|gpu\.firmware(\..*)?|gpu\.mode)|beta\.amd\.com/(gpu\.device-id(\..*)?|gpu\.product-name(\..*)?|gpu\.family(\..*)?|gpu\.vram(\..*)?|gpu\.cu-count(\..*)?|gpu\.simd-count(\..*)?|gpu\.driver-version(\..*)?|gpu\.driver-src-version(\..*)?|gpu\.compute-memory-partition(\..*)?|gpu\.compute-partitioning-supported(\..*)?|gpu\.memory-partitioning-supported(\..*)?|gpu\.firmware(\..*)?|gpu\.mode)'
nvidia: 'nvidia\.com/(gpu\.count|gpu\.product|gpu\.family|gpu\.mode|gpu\.machine|gpu\.memory|gpu\.clique|gpu\.multiprocessors|gpu\.replicas|gpu\.sharing-strategy|mig\.capable|mig\.strategy|mps\.capable|gpu\.compute\.[a-z]+|gpu\.engines\.[a-z]+|gpu\.slices\.[a-z]+|cuda\.driver-version\.[a-z]+|cuda\.driver\.[a-z]+|cuda\.runtime-version\.[a-z]+|cuda\.runtime\.[a-z]+|mig-[0-9]+[cg]\..*|vgpu\.present|vgpu\.host-driver-version|vgpu\.host-driver-branch)'
intel: 'gpu\.intel\.com/(device-id\..*|product|device\.count|family)|intel\.feature\.node\.kubernetes\.io/gpu'
nfd: 'feature\.node\.kubernetes\.io/(pci-((03[0-9a-f]{2}|1200)_)?(1002|10de|8086)\.present|amd-gpu|amd-vgpu)'
hami: 'gpu'
gke: 'cloud\.google\.com/gke-accelerator'
system: 'feature\.node\.kubernetes\.io/(system-os_release\.[A-Z_]+(\.major|\.minor)?|kernel-version\.[a-z]+|pci-15b3\.present)'
skypilot: 'skypilot\.co/accelerator'
{{- end }}

{{/* The catalogue's models. */}}
{{- define "gpu-labeller.models" -}}
410 4100 540 540x 550x 610m 660m 680m 710a 710m 740m 760m 780m 8040s 8050s 8060s 810m 820m 825m 830a 830m 840a 840m 845m
860m 880m 890m 910m 920m 920mx 930a 930m 930mx 940a 940m 940mx 945a 945m a10 a100 a100x a10g a10m a16 a2 a30 a30x a40
a800 arc-a310 arc-a310e arc-a350e arc-a350m arc-a370e arc-a370m arc-a380 arc-a380e arc-a530m arc-a550m arc-a570m
arc-a580 arc-a580e arc-a730m arc-a750 arc-a750e arc-a760a arc-a770 arc-a770m arc-b370 arc-b390 arc-b570 arc-b580
arc-pro-a30m arc-pro-a60 arc-pro-a60m arc-pro-b370 arc-pro-b390 arc-pro-b50 arc-pro-b60 arc-pro-b65 arc-pro-b70 ax800
b100 b200 b300 bc-250 cmp-100-100 cmp-100-200 cmp-100-210 cmp-170hx cmp-30hx cmp-40hx cmp-50hx cmp-70hx cmp-90hx
drive-p2021 e9171 e9260 e9390 e9550 flex-140 flex-170 flex-170v gb10 gb200 gb300 gh200 gp100 gt-1010 gt-1030 gt-630
gt-635 gt-640 gt-640m gt-640m-le-laptop gt-645m gt-650m gt-710 gt-720 gt-720m gt-730 gt-730m gt-735m gt-740 gt-740m
gt-745m gt-750m gt-755m gtx-1050 gtx-1050-laptop gtx-1050-ti gtx-1050-ti-laptop gtx-1060 gtx-1060-laptop gtx-1070
gtx-1070-laptop gtx-1070-ti gtx-1080 gtx-1080-laptop gtx-1080-ti gtx-1630 gtx-1650 gtx-1650-laptop gtx-1650-super
gtx-1650-ti-laptop gtx-1660 gtx-1660-super gtx-1660-ti gtx-1660-ti-laptop gtx-645 gtx-650 gtx-650-ti gtx-650-ti-boost
gtx-660 gtx-660-ti gtx-660m gtx-670 gtx-670mx gtx-675mx gtx-680 gtx-680m gtx-680mx gtx-690 gtx-745 gtx-750 gtx-750-ti
gtx-750-ti-laptop gtx-760 gtx-760-ti gtx-760m gtx-765m gtx-770 gtx-770m gtx-775m gtx-780 gtx-780-ti gtx-780m gtx-850a
gtx-850m gtx-860m gtx-870m gtx-880m gtx-950 gtx-950-laptop gtx-950a gtx-950m gtx-960 gtx-960-laptop gtx-960a gtx-960m
gtx-965m gtx-970 gtx-970m gtx-980 gtx-980-laptop gtx-980-ti gtx-980m gtx-titan gtx-titan-black gtx-titan-le gtx-titan-x
gtx-titan-z gv100 h100 h100-cnx h100-gh3 h100-nvl h20 h20-nvl16 h200 h200-nvl h20b h800 h800-nvl hd-3000 hd-4000 hd-500
hd-505 hd-510 hd-515 hd-520 hd-530 hd-5300 hd-535 hd-5500 hd-5600 hd-6000 hd-610 hd-615 hd-620 hd-630 hd-635 hd-p530
hd-p5700 hd-p630 iris-540 iris-550 iris-555 iris-6100 iris-p555 iris-plus-640 iris-plus-645 iris-plus-650 iris-plus-655
iris-plus-g4 iris-plus-g7 iris-pro-580 iris-pro-6200 iris-pro-p580 iris-pro-p6300 iris-xe iris-xe-dg1 iris-xe-max
iris-xe-max-100 k1 k10 k1000m k1100m k1200 k2 k20 k2000 k2000d k2000m k20x k2100m k2200 k2200m k3000m k3100m k340 k40
k4000 k4000m k4100m k420 k4200 k5000 k5000m k500m k5100m k510m k520 k5200 k600 k6000 k610m k620 k620m k8 k80 l16 l2 l20
l30 l4 l40 l40-cnx l40g l40s m10 m1000m m1200-laptop m2000 m2000m m2200-laptop m3000-se-laptop m3000m m4 m40 m4000
m4000m m5000 m5000-se-laptop m5000m m500m m520-laptop m5500-laptop m6 m60 m6000 m600m m620-laptop max-1100 max-1100c
max-1350 max-1450 max-1550 max-1550vg mi100 mi210 mi25 mi250x mi25x2 mi300a mi300x mi308x mi325x mi350p mi350x mi355x
model mx110 mx130 mx150 mx230 mx250 mx330 mx350 mx450 mx550 mx570 mx570-a n15m-q3-laptop nvs-1000 nvs-510 nvs-810 orin
p10 p100 p1000 p1000-laptop p102-100 p104-100 p104-101 p106-090 p106-100 p2000 p2000-laptop p2200 p3000-laptop
p3200-laptop p4 p40 p400 p4000 p4000-laptop p4200-laptop p500-laptop p5000 p5000-laptop p520-laptop p5200-laptop p6 p600
p600-laptop p6000 p620 p620-laptop pg500-216 pg503-216 pg506-232 pg509-210 pro-465 pro-5300 pro-5500-xt pro-5600m
pro-5700 pro-5700-xt pro-580x pro-vega-16 pro-vega-20 pro-vega-48 pro-vega-56 pro-vega-64 pro-vega-64x pro-vega-ii
pro-vii r9600d r9700 r9700s rtx-1000-ada-laptop rtx-2000-ada rtx-2000-ada-embedded rtx-2000-ada-laptop rtx-2000e-ada
rtx-2050 rtx-2050-laptop rtx-2060 rtx-2060-laptop rtx-2060-super rtx-2070 rtx-2070-laptop rtx-2070-super
rtx-2070-super-laptop rtx-2080 rtx-2080-laptop rtx-2080-super rtx-2080-super-laptop rtx-2080-ti rtx-3000-ada-embedded
rtx-3000-ada-laptop rtx-3000-laptop rtx-3050 rtx-3050-a-laptop rtx-3050-laptop rtx-3050-ti-laptop rtx-3060
rtx-3060-laptop rtx-3060-ti rtx-3070 rtx-3070-laptop rtx-3070-ti rtx-3070-ti-laptop rtx-3080 rtx-3080-laptop rtx-3080-ti
rtx-3080-ti-laptop rtx-3090 rtx-3090-ti rtx-3500-ada-embedded rtx-3500-ada-laptop rtx-4000 rtx-4000-ada
rtx-4000-ada-embedded rtx-4000-ada-laptop rtx-4000-laptop rtx-4050-laptop rtx-4060 rtx-4060-laptop rtx-4060-ti rtx-4070
rtx-4070-laptop rtx-4070-super rtx-4070-ti rtx-4070-ti-super rtx-4080 rtx-4080-laptop rtx-4080-super rtx-4090 rtx-4090-d
rtx-4090-laptop rtx-4500-ada rtx-500-ada-laptop rtx-5000 rtx-5000-ada rtx-5000-ada-embedded rtx-5000-ada-laptop
rtx-5000-laptop rtx-5050 rtx-5050-laptop rtx-5060 rtx-5060-laptop rtx-5060-ti rtx-5070 rtx-5070-laptop rtx-5070-ti
rtx-5070-ti-laptop rtx-5080 rtx-5080-laptop rtx-5090 rtx-5090-d rtx-5090-d-v2 rtx-5090-laptop rtx-5880-ada rtx-6000
rtx-6000-ada rtx-6000d rtx-8000 rtx-a1000 rtx-a1000-embedded rtx-a1000-laptop rtx-a2000 rtx-a2000-embedded
rtx-a2000-laptop rtx-a3000-laptop rtx-a4-laptop rtx-a400 rtx-a4000 rtx-a4000-laptop rtx-a4000h rtx-a4500
rtx-a4500-embedded rtx-a4500-laptop rtx-a500-embedded rtx-a500-laptop rtx-a5000 rtx-a5000-laptop rtx-a5500
rtx-a5500-laptop rtx-a6000 rtx-pro-1000-laptop rtx-pro-2000 rtx-pro-2000-embedded rtx-pro-2000-laptop
rtx-pro-3000-laptop rtx-pro-4000 rtx-pro-4000-embedded rtx-pro-4000-laptop rtx-pro-4500 rtx-pro-500-embedded
rtx-pro-500-laptop rtx-pro-5000 rtx-pro-5000-embedded rtx-pro-5000-laptop rtx-pro-6000 rtx-pro-6000d rtx-titan-ada
rx-460 rx-470 rx-480 rx-5300 rx-5300m rx-550 rx-5500 rx-5500-xt rx-5500m rx-560 rx-5600 rx-5600-xt rx-5600m rx-560x
rx-570 rx-5700 rx-5700-xt rx-5700m rx-580 rx-580-2048sp rx-590 rx-590-gme rx-6300 rx-6300m rx-640 rx-6400 rx-6450m
rx-6500-xt rx-6550m rx-6550s rx-6600 rx-6600-le rx-6600-xt rx-6600m rx-6600s rx-6650-xt rx-6650m rx-6650m-xt rx-6700
rx-6700-xt rx-6700m rx-6700s rx-6750-gre rx-6750-xt rx-6800 rx-6800-xt rx-6800m rx-6800s rx-6900-xt rx-6950-xt rx-7300
rx-7400 rx-7600 rx-7600-xt rx-7600m rx-7600m-xt rx-7600s rx-7650-gre rx-7700 rx-7700-xt rx-7700s rx-7800-xt rx-7800m
rx-7900-gre rx-7900-xt rx-7900-xtx rx-7900m rx-9050 rx-9060 rx-9060-xt rx-9070 rx-9070-gre rx-9070-xt rx-vega-56
rx-vega-64 rx-vega-m-gh rx-vega-m-gl sg-18m ssg t10 t1000 t1000-laptop t1200-laptop t2000-laptop t4 t40 t400 t400e t4g
t500-laptop t550-laptop t600 t600-laptop tegra-x1 tegra-x2 thor titan-rtx titan-v titan-x-pascal titan-xp uhd-600
uhd-605 uhd-610 uhd-615 uhd-617 uhd-620 uhd-630 uhd-710 uhd-730 uhd-750 uhd-770 uhd-g1 uhd-p630 uhd-p750 v100 v100s v320
v340 v520 v5300x v540 v620 v710 v7300x v7350x2 vega-1 vega-10 vega-11 vega-3 vega-6 vega-8 vega-frontier-edition vii
vr200 w5300m w5500 w5500m w5500x w5700 w5700x w6300 w6300m w6400 w6500m w6600 w6600m w6800 w6800x w6900x w7400 w7500
w7600 w7700 w7800 w7900 w7900d wx-2100 wx-3100 wx-3200 wx-4100 wx-5100 wx-7100 wx-8200 wx-9100 wx-vega-m-gl xavier
{{- end }}
