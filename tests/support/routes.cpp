#include "support/routes.hpp"

#include <array>

#include <openssl/pem.h>
#include <openssl/x509.h>

namespace penstock::support {
namespace {

// A key and its self-signed certificate.
void write_identity(const std::string& path) {
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, void (*)(X509*)> certificate(X509_new(), X509_free);
  X509_NAME* const name = X509_get_subject_name(certificate.get());
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("api.test"), -1, -1, 0);
  X509_set_issuer_name(certificate.get(), name);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -60);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 365L * 86'400);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), EVP_sha256());
  const std::unique_ptr<BIO, int (*)(BIO*)> file(BIO_new_file(path.c_str(), "w"), BIO_free);
  PEM_write_bio_X509(file.get(), certificate.get());
  PEM_write_bio_PrivateKey(file.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Route& route) {
  constexpr std::array names{"Http1", "Https1", "H2c", "H2"};
  return out << names.at(static_cast<std::size_t>(route.client)) << "To"
             << names.at(static_cast<std::size_t>(route.upstream));
}

std::vector<Route> every_client() {
  return {{Protocol::http1}, {Protocol::https1}, {Protocol::h2c}, {Protocol::h2}};
}

std::vector<Route> every_route() {
  std::vector<Route> routes = every_client();
  for (const Route& route : every_client()) {
    routes.push_back({route.client, Protocol::h2c});
  }
  return routes;
}

std::vector<Route> extreme_routes() {
  return {{Protocol::http1, Protocol::http1}, {Protocol::h2, Protocol::h2c}};
}

Route RouteTest::route() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return test.value_param() == nullptr ? Route{} : GetParam();
}

Connection RouteTest::connect(const std::string& from) const {
  Connection connection = ProxyTest::connect(from);
  if (route().secure()) {
    connection =
        bridges_.through_tls(std::move(connection), route().client_has_http2() ? "h2" : "http/1.1");
  }
  if (route().client_has_http2()) {
    connection = bridges_.through_http2(std::move(connection));
  }
  return connection;
}

std::string RouteTest::listen_setting() {
  if (!route().secure()) {
    return ProxyTest::listen_setting();
  }
  write_identity(folder.path() + "/tls.pem");
  return "{address: '127.0.0.1:0', tls: {cert_file: tls.pem, key_file: tls.pem}}";
}

std::string RouteTest::upstream_setting() {
  if (route().upstream == Protocol::http1) {
    return ProxyTest::upstream_setting();
  }
  const std::uint16_t port = bridges_.http2_in_front_of(upstream.port());
  return "{url: 'http://127.0.0.1:" + std::to_string(port) + "', http2: true}";
}

void RouteTest::TearDown() {
  upstream.hang_up();
  bridges_.stop();
  ProxyTest::TearDown();
}

}  // namespace penstock::support
