#include "stages.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

/* Inputs of 7 bits keep each pair of products within 16 bits, so nothing saturates. */
AVX2 PWW_INLINE __m256i dot(const int8_t *weights, const int8_t *input, int columns) {
    __m256i sum = _mm256_setzero_si256();
#pragma GCC unroll 6
    for (int i = 0; i < columns; i += 32) {
        __m256i pairs = _mm256_maddubs_epi16(_mm256_loadu_si256((const void *)(input + i)),
                                             _mm256_loadu_si256((const void *)(weights + i)));
        sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    }
    return sum;
}

/* Adds neighbouring lanes of two vectors, as `hadd` does but in fewer cycles. */
AVX2 PWW_INLINE __m256i fold(__m256i a, __m256i b) {
    __m256 x = _mm256_castsi256_ps(a), y = _mm256_castsi256_ps(b);
    return _mm256_add_epi32(_mm256_castps_si256(_mm256_shuffle_ps(x, y, 0x88)),
                            _mm256_castps_si256(_mm256_shuffle_ps(x, y, 0xdd)));
}

AVX2 PWW_INLINE __m256i four_rows(const int8_t *w, const int8_t *input, int n) {
    return fold(fold(dot(w, input, n), dot(w + n, input, n)),
                fold(dot(w + 2 * n, input, n), dot(w + 3 * n, input, n)));
}

AVX2 PWW_INLINE void multiply(const int8_t *weights, int rows, int columns, const int8_t *inputs,
                              int frames, int32_t *sums) {
    for (int frame = 0; frame < frames; frame++, inputs += columns, sums += rows)
        for (int row = 0; row < rows; row += 8) {
            __m256i low = four_rows(weights + row * columns, inputs, columns);
            __m256i high = four_rows(weights + (row + 4) * columns, inputs, columns);
            __m256i total = _mm256_add_epi32(_mm256_blend_epi32(low, high, 0xf0),
                                             _mm256_permute2x128_si256(low, high, 0x21));
            _mm256_storeu_si256((void *)(sums + row), total);
        }
}

/* A whole layer fits the first-level cache, so frames go outermost. With the width known, the
 * input stays in registers. */
AVX2 void pww_kernel_avx2(const int8_t *weights, int rows, int columns, const int8_t *inputs,
                          int frames, int32_t *sums) {
    if (columns == 128) multiply(weights, rows, 128, inputs, frames, sums);
    else if (columns == 160) multiply(weights, rows, 160, inputs, frames, sums);
    else if (columns == 32) multiply(weights, rows, 32, inputs, frames, sums);
    else if (columns == 96) multiply(weights, rows, 96, inputs, frames, sums);
    else multiply(weights, rows, columns, inputs, frames, sums);
}
#endif
