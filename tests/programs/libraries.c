/* libraries NAME SECONDS: real work in a library whose hot code is hand-written assembly. */
#include <gcrypt.h>
#include <gmp.h>
#include <nettle/chacha-poly1305.h>
#include <nettle/curve25519.h>
#include <nettle/gcm.h>
#include <nettle/nettle-meta.h>
#include <string.h>

#include "spin.h"

enum {
	BUFFER_BYTES = 8192,
	ORDER = 96,
};

/* The Fortran interface, which needs no header. */
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
	    const double *, const int *, const double *, const int *, const double *, double *,
	    const int *);
void sgemm_(const char *, const char *, const int *, const int *, const int *, const float *,
	    const float *, const int *, const float *, const int *, const float *, float *,
	    const int *);
void zgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
	    const double *, const int *, const double *, const int *, const double *, double *,
	    const int *);
void dgetrf_(const int *, const int *, double *, const int *, int *, int *);

static unsigned char buffer[BUFFER_BYTES], key[64] = "a key", digest[64];

static FRAME void work_gcrypt(void)
{
	static const int ciphers[][2] = {
		{ GCRY_CIPHER_AES256, GCRY_CIPHER_MODE_GCM },
		{ GCRY_CIPHER_CHACHA20, GCRY_CIPHER_MODE_POLY1305 },
		{ GCRY_CIPHER_CAMELLIA256, GCRY_CIPHER_MODE_CTR },
		{ GCRY_CIPHER_TWOFISH, GCRY_CIPHER_MODE_CTR },
		{ GCRY_CIPHER_SERPENT256, GCRY_CIPHER_MODE_CTR },
	};
	static const int hashes[] = { GCRY_MD_SHA1,	GCRY_MD_SHA256,	     GCRY_MD_SHA512,
				      GCRY_MD_SHA3_256, GCRY_MD_BLAKE2B_512, GCRY_MD_WHIRLPOOL };
	gcry_mpi_t number = gcry_mpi_new(0), result = gcry_mpi_new(0);
	gcry_cipher_hd_t cipher;

	for (size_t i = 0; i < sizeof(ciphers) / sizeof(*ciphers); i++) {
		if (gcry_cipher_open(&cipher, ciphers[i][0], ciphers[i][1], 0) ||
		    gcry_cipher_setkey(cipher, key, 32))
			abort();
		gcry_cipher_setiv(cipher, key, 12);
		gcry_cipher_encrypt(cipher, buffer, sizeof(buffer), NULL, 0);
		gcry_cipher_close(cipher);
	}
	for (size_t i = 0; i < sizeof(hashes) / sizeof(*hashes); i++)
		gcry_md_hash_buffer(hashes[i], digest, buffer, sizeof(buffer));
	gcry_mpi_set_bit(number, 511);
	gcry_mpi_add_ui(number, number, 111);
	gcry_mpi_powm(result, GCRYMPI_CONST_THREE, number, number);
	gcry_mpi_release(number);
	gcry_mpi_release(result);
}

static FRAME void work_nettle(void)
{
	const struct nettle_hash *hashes[] = { &nettle_md5, &nettle_sha1, &nettle_sha256,
					       &nettle_sha512, &nettle_sha3_256 };
	const struct nettle_aead *ciphers[] = { &nettle_gcm_aes256, &nettle_gcm_camellia256,
						&nettle_chacha_poly1305 };
	static max_align_t context[512];

	for (size_t i = 0; i < sizeof(hashes) / sizeof(*hashes); i++) {
		hashes[i]->init(context);
		hashes[i]->update(context, sizeof(buffer), buffer);
		hashes[i]->digest(context, hashes[i]->digest_size, digest);
	}
	for (size_t i = 0; i < sizeof(ciphers) / sizeof(*ciphers); i++) {
		ciphers[i]->set_encrypt_key(context, key);
		ciphers[i]->set_nonce(context, key);
		ciphers[i]->encrypt(context, sizeof(buffer), buffer, buffer);
	}
	curve25519_mul_g(digest, key);
}

static FRAME void work_openblas(void)
{
	static double a[ORDER * ORDER], b[ORDER * ORDER], one[2] = { 1 }, zero[2];
	static float c[ORDER * ORDER], d[ORDER * ORDER], single_one = 1, single_zero;
	int n = ORDER, half = ORDER / 2, pivots[ORDER], status;

	for (int i = 0; i < ORDER * ORDER; i++)
		a[i] = c[i] = (float)(i * i % 101);
	dgemm_("N", "T", &n, &n, &n, one, a, &n, a, &n, zero, b, &n);
	sgemm_("T", "N", &n, &n, &n, &single_one, c, &n, c, &n, &single_zero, d, &n);
	zgemm_("N", "N", &half, &half, &half, one, a, &half, a, &half, zero, b, &half);
	dgetrf_(&n, &n, a, &n, pivots, &status);
	NO_TAIL_CALL();
}

static FRAME void work_gmp(void)
{
	mpz_t large, small, result;

	mpz_inits(large, small, result, NULL);
	mpz_fac_ui(large, 3000);
	mpz_ui_pow_ui(small, 7, 300);
	mpz_sqrt(result, large);
	mpz_gcd(result, result, large);
	mpz_powm(result, large, small, small);
	mpz_clears(large, small, result, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*work)(void);
	} libraries[] = { { "gcrypt", work_gcrypt },
			  { "nettle", work_nettle },
			  { "openblas", work_openblas },
			  { "gmp", work_gmp } };
	double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + number_argument(argc, argv, 2, 1);

	gcry_check_version(NULL);
	for (size_t i = 0; argc > 1 && i < sizeof(libraries) / sizeof(*libraries); i++) {
		if (strcmp(argv[1], libraries[i].name) != 0)
			continue;
		while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
			libraries[i].work();
		return 0;
	}
	return 2;
}
