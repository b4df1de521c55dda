/* A causal network: two 2-D convolutions, then residual blocks of a depthwise convolution over
 * time and two pointwise layers. The residual stream has 13 bits, and whatever meets a weight
 * matrix is first scaled to 7. */
#include "stages.h"

enum { RING = 8, KEPT_HOPS = PWW_FINE_HOPS - 2, COARSE_ROW = PWW_COARSE_WIDTH * PWW_FINE_FILTERS };

void pww_network_reset(pww_network *network) {
    __builtin_memset(network, 0, sizeof *network);
    __builtin_memset(network->hops, PWW_FEATURE_ZERO, sizeof network->hops);
}

int8_t *pww_network_input(pww_network *network, int frame) {
    return network->hops + (KEPT_HOPS + 2 * frame) * PWW_BANDS;
}

/* Layers are passed by value, so that the compiler knows that stores leave them alone. */
PWW_INLINE int32_t requantise(pww_layer layer, int output, int32_t sum) {
    return pww_round_shift((sum + layer.bias[output]) * layer.multiplier[output], layer.shift);
}

/* The clamp at zero is also the ReLU. */
PWW_INLINE void to_activations(pww_layer layer, const int32_t *restrict sums, int frames,
                               int8_t *restrict out) {
    for (; frames; frames--, sums += layer.outputs, out += layer.outputs)
        for (int i = 0; i < layer.outputs; i++)
            out[i] = (int8_t)pww_clamp(requantise(layer, i, sums[i]), 0, 127);
}

PWW_INLINE void add_to(pww_layer layer, const int32_t *restrict sums, int frames, int32_t limit,
                       int16_t *restrict out) {
    for (; frames; frames--, sums += layer.outputs, out += layer.outputs)
        for (int i = 0; i < layer.outputs; i++)
            out[i] = (int16_t)pww_clamp(out[i] + requantise(layer, i, sums[i]), -limit, limit);
}

PWW_INLINE void depthwise_sums(const int8_t *restrict weights, const int16_t *restrict history,
                               uint32_t now, int channels, int32_t *restrict sums) {
    for (int i = 0; i < channels; i++) {
        int32_t sum = 0;
#pragma GCC unroll 7
        for (uint32_t tap = 0; tap < PWW_TAPS; tap++) {
            const int16_t *row = history + (now + tap - (PWW_TAPS - 1)) % RING * PWW_MOST_CHANNELS;
            sum += (int16_t)(weights + (ptrdiff_t)tap * channels)[i] * row[i];
        }
        sums[i] = sum;
    }
}

PWW_INLINE void depthwise(pww_layer layer, pww_network *network, int block, int frames) {
    int channels = layer.outputs;
    for (int frame = 0; frame < frames; frame++) {
        uint32_t now = network->position + (uint32_t)frame;
        __builtin_memcpy(network->history[block] + now % RING * PWW_MOST_CHANNELS,
                         network->stream + frame * channels, (size_t)channels * sizeof(int16_t));
        depthwise_sums(layer.weights, network->history[block], now, channels,
                       network->sums + frame * channels);
    }
}

PWW_INLINE int8_t *aligned(int8_t *room) { return room + (-(uintptr_t)room & 15); }

PWW_INLINE void filter(pww_layer layer, int filters, pww_kernel kernel, const int8_t *patches,
                       int places, int32_t *sums, int8_t *out) {
    layer.outputs = filters; /* as a constant, or so short a loop would not be vectorised */
    kernel(layer.weights, layer.outputs, layer.inputs, patches, places, sums);
    to_activations(layer, sums, places, out);
}

/* A formant looks alike wherever a voice puts it, so a few filters serve the whole spectrum. */
PWW_INLINE void filter_spectrum(pww_network *network, const pww_model *model, pww_kernel kernel,
                                int frame, int8_t *out) {
    const int8_t *hops = network->hops + 2 * frame * PWW_BANDS;
    uint32_t now = (network->position + (uint32_t)frame) % 2;
    int8_t *patches = aligned(network->patches), *next = patches;
    for (int place = 0; place < PWW_FINE_PLACES; place++)
        for (int hop = 0; hop < PWW_FINE_HOPS; hop++, next += PWW_FINE_BANDS)
            __builtin_memcpy(next, hops + hop * PWW_BANDS + 2 * place, PWW_FINE_BANDS);
    filter(model->fine, PWW_FINE_FILTERS, kernel, patches, PWW_FINE_PLACES, network->sums,
           network->fine[now]);

    next = patches;
    for (int place = 0; place < PWW_COARSE_PLACES; place++, next += 2 * COARSE_ROW) {
        int lowest = 2 * place * PWW_FINE_FILTERS;
        __builtin_memcpy(next, network->fine[!now] + lowest, COARSE_ROW);
        __builtin_memcpy(next + COARSE_ROW, network->fine[now] + lowest, COARSE_ROW);
    }
    filter(model->coarse, PWW_COARSE_FILTERS, kernel, patches, PWW_COARSE_PLACES, network->sums,
           out);
}

PWW_VECTORISED void pww_network_run(pww_network *network, const pww_model *model, pww_kernel kernel,
                                    int frames, int16_t *logits) {
    int8_t *activations = aligned(network->activations);
    int32_t *sums = network->sums;
    int16_t *stream = network->stream;
    int values = frames * model->stem.outputs;
#define MULTIPLY(layer)                                                                            \
    kernel((layer).weights, (layer).outputs, (layer).inputs, activations, frames, sums)

    for (int frame = 0; frame < frames; frame++)
        filter_spectrum(network, model, kernel, frame, activations + frame * PWW_STEM_INPUTS);
    __builtin_memcpy(network->hops, network->hops + 2 * frames * PWW_BANDS, KEPT_HOPS * PWW_BANDS);
    __builtin_memset(stream, 0, (size_t)values * sizeof *stream);
    __builtin_memset(logits, 0, (size_t)frames * PWW_LOGITS * sizeof *logits);

    MULTIPLY(model->stem);
    add_to(model->stem, sums, frames, PWW_STREAM_LIMIT, stream);
    for (int index = 0; index < model->block_count; index++) {
        const pww_block *block = model->blocks + index;
        depthwise(block->depthwise, network, index, frames);
        to_activations(block->depthwise, sums, frames, activations);
        MULTIPLY(block->expand);
        to_activations(block->expand, sums, frames, activations);
        MULTIPLY(block->project);
        add_to(block->project, sums, frames, PWW_STREAM_LIMIT, stream);
    }
    for (int i = 0; i < values; i++) sums[i] = stream[i];
    to_activations(model->requantise, sums, frames, activations);
    MULTIPLY(model->head);
    add_to(model->head, sums, frames, PWW_LOGIT_LIMIT, logits);
    network->position += (uint32_t)frames;
}
