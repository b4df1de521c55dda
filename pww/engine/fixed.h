/* Fixed-point arithmetic shared by the engine's stages. Right shifts are arithmetic. */
#ifndef PWW_FIXED_H
#define PWW_FIXED_H

#include "pww_private.h"

/* Loops written for the compiler to vectorise: on x86 it makes an AVX2 copy, chosen at load. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
#define PWW_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define PWW_VECTORISED
#endif
#define PWW_INLINE static inline __attribute__((always_inline))

PWW_INLINE int32_t pww_min(int32_t a, int32_t b) { return a < b ? a : b; }
PWW_INLINE int32_t pww_max(int32_t a, int32_t b) { return a > b ? a : b; }
PWW_INLINE int32_t pww_clamp(int32_t x, int32_t low, int32_t high) {
    return pww_min(pww_max(x, low), high);
}

/* The one rounding rule: to the nearest, with halves going up. */
PWW_INLINE int32_t pww_round_shift(int32_t x, int shift) {
    return (x + ((1 << shift) >> 1)) >> shift;
}

/* 256 log2(x), for x of 1 or more. */
PWW_INLINE int32_t pww_log2(const pww_tables *tables, uint64_t x) {
    int zeros = __builtin_clzll(x);
    return (63 - zeros) * PWW_ONE + tables->log2[(x << zeros) >> 55 & 255];
}

#endif
