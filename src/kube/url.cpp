#include "kube/url.h"

#include <event2/http.h>
#include <fmt/core.h>

#include <cstdlib>
#include <memory>

#include "base/text.h"

namespace labeller::kube {
namespace {

using Malloced = std::unique_ptr<char, decltype(&std::free)>;

std::string orEmpty(const char* text) { return text == nullptr ? "" : text; }

std::string percentDecode(const std::string& text) {
  return orEmpty(Malloced(evhttp_uridecode(text.c_str(), 0, nullptr), std::free).get());
}

int usualPort(std::string_view scheme) { return scheme == "https" ? 443 : 80; }

/// Removes the user and the password from a URL, and returns them. Like Go, it lets them have a bare `@`.
std::string takeLogin(std::string& url) {
  const std::size_t start = url.find("://") + 3;
  const std::size_t at = url.rfind('@', url.find_first_of("/?#", start));
  if (at == std::string::npos || at < start) return "";
  std::string login = url.substr(start, at - start);
  url.erase(start, at + 1 - start);
  return login;
}

}  // namespace

Result<Url> Url::parse(const std::string& text, std::string_view default_scheme) {
  std::string whole = text.find("://") == std::string::npos ? fmt::format("{}://{}", default_scheme, text) : text;
  const std::string login = takeLogin(whole);
  const std::unique_ptr<evhttp_uri, decltype(&evhttp_uri_free)> uri(evhttp_uri_parse(whole.c_str()), evhttp_uri_free);
  if (!uri) return fail("is not a URL");
  Url url;
  url.scheme = lower(orEmpty(evhttp_uri_get_scheme(uri.get())));
  url.host = trim(lower(orEmpty(evhttp_uri_get_host(uri.get()))), "[]");
  if (url.host.empty()) return fail("names no host");
  if (url.scheme != "http" && url.scheme != "https") return fail("has the unsupported scheme " + url.scheme);
  url.port = evhttp_uri_get_port(uri.get());
  if (url.port < 0) url.port = usualPort(url.scheme);
  url.path = orEmpty(evhttp_uri_get_path(uri.get()));
  while (url.path.ends_with('/')) url.path.pop_back();
  const auto colon = login.find(':');
  url.user = percentDecode(login.substr(0, colon));
  if (colon != std::string::npos) url.password = percentDecode(login.substr(colon + 1));
  return url;
}

std::string Url::authority() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

std::string Url::hostHeader() const {
  const std::string whole = authority();
  return port == usualPort(scheme) ? whole.substr(0, whole.rfind(':')) : whole;
}

std::string percentEncode(const std::string& text) {
  return orEmpty(Malloced(evhttp_uriencode(text.data(), std::ssize(text), 0), std::free).get());
}

}  // namespace labeller::kube
