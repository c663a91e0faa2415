/* SHA-1, after FIPS 180-4. Two trust stores use it as a checksum; nothing here relies on it. */
#include "init.h"

#include <string.h>

#define BLOCK 64

static uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static uint32_t mix(unsigned round, uint32_t b, uint32_t c, uint32_t d)
{
    if (round < 20)
        return ((b & c) | (~b & d)) + 0x5a827999;
    if (round < 40)
        return (b ^ c ^ d) + 0x6ed9eba1;
    if (round < 60)
        return ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
    return (b ^ c ^ d) + 0xca62c1d6;
}

static void add_block(uint32_t state[5], const uint8_t *block)
{
    uint32_t w[80], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];

    memcpy(w, block, BLOCK);
    for (unsigned i = 0; i < LENGTH(w); i++) {
        w[i] = i < 16 ? be32toh(w[i]) : rotate(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);

        uint32_t next = rotate(a, 5) + mix(i, b, c, d) + e + w[i];
        e = d, d = c, c = rotate(b, 30), b = a, a = next;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

void sha1(const uint8_t *bytes, size_t count, uint8_t digest[SHA1_SIZE])
{
    uint32_t state[] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0 };
    const uint64_t bits = htobe64((uint64_t)count * 8);
    uint8_t tail[2 * BLOCK] = { 0 };

    for (; count >= BLOCK; bytes += BLOCK, count -= BLOCK)
        add_block(state, bytes);

    size_t size = count + sizeof bits < BLOCK ? BLOCK : 2 * BLOCK;
    memcpy(tail, bytes, count);
    tail[count] = 0x80;
    memcpy(tail + size - sizeof bits, &bits, sizeof bits);
    for (size_t at = 0; at < size; at += BLOCK)
        add_block(state, tail + at);
    for (size_t i = 0; i < LENGTH(state); i++)
        state[i] = htobe32(state[i]);
    memcpy(digest, state, SHA1_SIZE);
}
