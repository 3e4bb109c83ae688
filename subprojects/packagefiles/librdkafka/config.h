/* What librdkafka's configure script would find on Linux with glibc, with every feature on. */
#pragma once

#define BUILT_WITH "MESON SSL SASL_CYRUS SASL_SCRAM OAUTHBEARER_OIDC ZLIB SNAPPY LZ4_EXT ZSTD"
#define SOLIB_EXT ".so"
#define ENABLE_DEVEL 0

#define HAVE_ATOMICS_32 1
#define HAVE_ATOMICS_32_ATOMIC 1
#define HAVE_ATOMICS_64 1
#define HAVE_ATOMICS_64_ATOMIC 1
#define ATOMIC_OP32(OP1, OP2, PTR, VAL) __atomic_##OP1##_##OP2(PTR, VAL, __ATOMIC_SEQ_CST)
#define ATOMIC_OP64 ATOMIC_OP32
#define ATOMIC_OP ATOMIC_OP32

#define HAVE_GETENTROPY 1
#define HAVE_PTHREAD_SETNAME_GNU 1
#define HAVE_RAND_R 1
#define HAVE_REGEX 1
#define HAVE_STRCASESTR 1
#define HAVE_STRERROR_R 1
#define HAVE_STRNDUP 1

#define WITH_C11THREADS 1
#define WITH_CURL 1
#define WITH_HDRHISTOGRAM 1
#define WITH_LIBDL 1
#define WITH_LZ4_EXT 1
#define WITH_OAUTHBEARER_OIDC 1
#define WITH_PLUGINS 1
#define WITH_SASL_CYRUS 1
#define WITH_SASL_OAUTHBEARER 1
#define WITH_SASL_SCRAM 1
#define WITH_SNAPPY 1
#define WITH_SSL 1
#define WITH_SYSLOG 1
#define WITH_ZLIB 1
#define WITH_ZSTD 1

/* It still asks the processor for SSE 4.2 when it starts. */
#ifdef __x86_64__
#define WITH_CRC32C_HW 1
#endif
