#include "certificate_table.hpp"

#include <array>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "penstock/base/text.hpp"
#include "table.hpp"

namespace penstock::config {
namespace {

constexpr std::size_t max_pem_size = std::size_t{1} << 20;
// OpenSSL's second level of security: RSA of 2048 bits, and no SHA-1.
constexpr int least_security_bits = 112;

class PemFile {
 public:
  explicit PemFile(const Value& value)
      : value_(value),
        text_(value.read_file(value.path(), max_pem_size)),
        input_(BIO_new_mem_buf(text_.data(), static_cast<int>(text_.size()))) {}
  PemFile(const PemFile&) = delete;
  PemFile& operator=(const PemFile&) = delete;
  ~PemFile() {
    BIO_free(input_);
    OPENSSL_cleanse(text_.data(), text_.size());
    ERR_clear_error();
  }

  const std::string& text() const { return text_; }
  BIO* input() const { return input_; }
  [[noreturn]] void refuse(std::string_view fault, std::string suggestion) const {
    value_.fail_unavailable(fmt::format("{} {} {}", value_.name(), value_.shown(), fault),
                            std::move(suggestion));
  }

 private:
  const Value& value_;
  std::string text_;
  BIO* input_;
};

// In place of OpenSSL's own, which would ask at the terminal.
int give_no_password(char* /*password*/, int /*size*/, int /*writing*/, void* asked) {
  *static_cast<bool*>(asked) = true;
  return -1;
}

bool is_strong(X509* certificate) {
  int signature_bits = 0;
  X509_get_signature_info(certificate, nullptr, nullptr, &signature_bits, nullptr);
  const EVP_PKEY* key = X509_get0_pubkey(certificate);
  const bool self_signed = (X509_get_extension_flags(certificate) & EXFLAG_SS) != 0;
  return key != nullptr && EVP_PKEY_get_security_bits(key) >= least_security_bits &&
         (self_signed || signature_bits >= least_security_bits);
}

std::vector<std::string> names_of(const X509* certificate) {
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> all(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  std::vector<std::string> names;
  for (int index = 0; index < sk_GENERAL_NAME_num(all.get()); ++index) {
    if (const GENERAL_NAME* name = sk_GENERAL_NAME_value(all.get(), index); name->type == GEN_DNS) {
      names.push_back(
          base::to_lower({reinterpret_cast<const char*>(ASN1_STRING_get0_data(name->d.dNSName)),
                          static_cast<std::size_t>(ASN1_STRING_length(name->d.dNSName))}));
    }
  }
  std::array<char, 256> common_name{};
  if (names.empty() && X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                                 common_name.data(), common_name.size()) > 0) {
    names.push_back(base::to_lower(common_name.data()));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::shared_ptr<X509>> certificates_in(const PemFile& file) {
  std::vector<std::shared_ptr<X509>> chain;
  bool encrypted = false;
  while (X509* next = PEM_read_bio_X509(file.input(), nullptr, give_no_password, &encrypted)) {
    chain.emplace_back(next, X509_free);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    file.refuse("is damaged or cut short", "copy it again from whoever issued it");
  }
  if (chain.empty()) {
    file.refuse("holds no certificate",
                "name a PEM file, with the line `-----BEGIN CERTIFICATE-----`");
  }
  return chain;
}

void read_chain(const Value& value, base::Certificate& certificate) {
  const PemFile file(value);
  std::vector<std::shared_ptr<X509>> chain = certificates_in(file);
  if (!std::ranges::all_of(chain, is_strong, &std::shared_ptr<X509>::get)) {
    file.refuse("has a certificate whose key or signature is too weak",
                "get one with RSA of 2048 bits or more, or ECDSA, signed with SHA-256");
  }
  certificate.names = names_of(chain.front().get());
  certificate.chain = std::move(chain);
}

void read_key(const Value& value, base::Certificate& certificate) {
  const PemFile file(value);
  bool encrypted = false;
  std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(file.input(), nullptr, give_no_password, &encrypted), EVP_PKEY_free);
  if (encrypted) {
    file.refuse("is encrypted", "`openssl pkey -in FILE -out NEW` writes it without a password");
  }
  if (!key) {
    file.refuse("holds no private key, or a damaged one",
                "name a PEM file, with a line such as `-----BEGIN PRIVATE KEY-----`");
  }
  constexpr std::array kinds{EVP_PKEY_RSA, EVP_PKEY_RSA_PSS, EVP_PKEY_EC, EVP_PKEY_ED25519,
                             EVP_PKEY_ED448};
  if (std::ranges::count(kinds, EVP_PKEY_get_base_id(key.get())) == 0) {
    file.refuse("is not an RSA, ECDSA or EdDSA key", "get a certificate for one of those");
  }
  if (certificate.chain.empty()) {
    return;
  }
  if (X509_check_private_key(certificate.chain.front().get(), key.get()) != 1) {
    file.refuse("is not the key of the first certificate in `cert_file`",
                "name the key that the certificate was issued for, and put the server's own "
                "certificate before those of its issuers");
  }
  certificate.key = std::move(key);
}

const Table<base::Certificate>& certificate_table() {
  static const Table<base::Certificate> table(
      {"certificate"},
      {
          {{"cert_file", shape::text("path"), "",
            "The server's PEM certificate, followed by those of its issuers.", Key::Use::required},
           read_chain},
          {{"key_file", shape::text("path"), "",
            "Its PEM private key, with no password. It may be the same file.", Key::Use::required},
           read_key},
      });
  return table;
}

}  // namespace

std::string read_authorities(const Value& value) {
  const PemFile file(value);
  certificates_in(file);
  return file.text();
}

Shape certificate_shape() {
  return shape::map(certificate_table());
}

std::optional<base::Certificate> read_certificate(const Value& value) {
  base::Certificate certificate;
  certificate_table().read(value, certificate);
  return certificate.key ? std::optional(std::move(certificate)) : std::nullopt;
}

}  // namespace penstock::config
