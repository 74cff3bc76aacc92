// Conversions, integer and floating arithmetic, and the layout of bits.

CASE(promotions) { unsigned char a = 200, b = 100; return a + b + (unsigned char)(a + b) + (signed char)a; }
CASE(mixed_signs) { int a = -1; unsigned b = 1; long c = -1; return (a < b) + 2 * (c < b) + 4LL * (a / b); }
CASE(division) { return -7 / 2 * 1000 + -7 % 3 * 10 + 7 % -3; }
CASE(shifts) { int a = -64; unsigned b = 0x80000000u; return (a >> 3) + (long long)(b >> 31) + (1LL << 40) + (b << 1); }
CASE(wrapping) { unsigned a = 0xFFFFFFFFu; a += 5; uint16_t b = 65535; ++b; uint64_t c = 0; --c; return a + b + (c >> 60); }
CASE(complement) { unsigned a = ~0u; uint8_t b = 1; return (long long)a + ~b + (~0ULL >> 63) + -1u; }
CASE(compound) { int a = 7; a *= 1.5; a -= 0.5f; short s = 30000; s += 30000; a <<= 2; a %= 7; return a * 100000 + s; }
CASE(booleans) { bool a = 2, b = 0.1, c = !5; a += 1; return a + b + c + (true + true) + (3 > 2 > 1); }
CASE(characters) { return 'a' + '\n' * 256 + '\xff' + sizeof('a') + sizeof("abc"); }
CASE(string_element) { const char *s = "0123456789abcdef"; char t[] = "xy"; return s[11] + "hello"[1] + t[1] + t[2]; }
CASE(single_precision) { float a = 0.1f; a = a * 3 + 1e-9; return (long long)(a * 1e9) + (int)-2.7f; }
CASE(float_bits) { float f = 1.5f; uint32_t u; memcpy(&u, &f, 4); return u + *(int *)&f + reinterpret_cast<int &>(f); }
CASE(library_functions) { return sqrtf(16.f) + floor(2.5) + fabsf(-3.f) + std::min(3, 4) + roundf(2.5f) + fmaf(2, 3, 4); }
CASE(bit_counts) { return __builtin_popcount(0xF0F) + 100 * __builtin_clz(16) + 10000 * __builtin_ctz(48); }
CASE(limits) { return std::numeric_limits<int>::max() / 2 + std::numeric_limits<uint8_t>::max() + INT16_MIN; }
CASE(literals) { return 0b101 + 017 + 1'000 + sizeof(1u) + sizeof(0x100000000) + sizeof(1.f) + (0xFFFFFFFF > 0); }
CASE(conditional_type) { return (true ? 1 : 2.5) / 2 * 10 + sizeof(true ? 'a' : 1L) + ((false ? 1u : -1) > 0); }
CASE(comma_and_logic) { int a = 0, b = (a++, a++, a); (a > 5) && (b = 9); (a > 5) || (b += 1); return a * 10 + b; }

CASE(wide_product) {
    unsigned __int128 p = (unsigned __int128)0xFFFFFFFFFFFFFFFFull * 0xFFFFFFFFFFFFFFF1ull + 77;
    return (uint64_t)(p >> 64) ^ (uint64_t)p ^ sizeof(p);
}
CASE(wide_carry) {
    __uint128_t sum = ~0ULL;
    sum += 3;
    __int128 negative = -5;
    return (long long)(sum >> 64) + (long long)(sum % 1000) * 10 + (negative < 0) + (long long)(negative >> 100);
}

union Word { uint32_t whole; uint8_t bytes[4]; uint16_t halves[2]; float real; };
CASE(union_bytes) { Word w; w.whole = 0x11223344; w.bytes[1] = 0xAA; return w.whole + w.halves[1] + w.bytes[3]; }
CASE(union_from_parts) { Word w; for (int i = 0; i < 4; ++i) w.bytes[i] = i + 1; return w.whole; }
CASE(union_float) { Word w{0x40490FDB}; return w.real * 1000; }
CASE(anonymous_union) { union { uint64_t q; uint32_t d[2]; }; q = 0x500000007; d[1] += d[0]; return q; }
CASE(pun_array) { uint32_t a[4] = {1, 2, 3, 4}; uint64_t *q = (uint64_t *)a; q[1] += q[0]; return a[2] * 10 + a[3]; }
CASE(bytes_of_zeroed) { uint32_t a[2] = {}; ((uint8_t *)a)[5] = 3; ((uint8_t *)a)[0] = 1; return a[0] + a[1]; }
CASE(memset_and_copy) { int a[4]; memset(a, 1, sizeof a); char b[6]; memcpy(b, a, 6); return a[3] + b[5]; }
CASE(qualified_memcpy) { int a = 5, b; std::memcpy(&b, &a, sizeof(b)); return b; }

struct Flags { unsigned low : 3, : 2, high : 7; int negative : 4; uint8_t rest; };
CASE(bit_fields) { Flags f{}; f.low = 13; f.high = 100; f.negative = -3; f.high++; return int(f.low + f.high * 10) + f.negative * 10000; }
CASE(bit_field_braces) { Flags f{1, 2, -1, 9}; return f.low + f.high * 10 + f.negative * 100 + f.rest * 1000; }

struct alignas(16) Aligned { char c; };
struct Padded { char a; double b; short c; Aligned d[2]; };
struct __attribute__((packed)) Packed { char a; int b; };
struct Empty {};
struct OnEmpty : Empty { int a; };
template <class T, int N> struct alignas(sizeof(T) * N) Lanes { T v[N]; };
CASE(layout) { return sizeof(Padded) + 100 * sizeof(Packed) + 1000 * sizeof(OnEmpty) + 10000 * sizeof(Flags); }
CASE(alignment) { return alignof(Padded) + 100 * alignof(Lanes<short, 4>) + 1000 * offsetof(Padded, c); }

enum Plain { A, B = 5, C };
enum class Scoped : uint8_t { X = 255, Y = 3 };
enum Large : unsigned long long { HUGE_ONE = 1ULL << 40 };
enum { UNSIGNED_ONE = 0x80000000 };
CASE(enumerations) { return C * 2 + (int)Scoped::X + sizeof(Scoped) + HUGE_ONE + std::underlying_type_t<Scoped>(257); }
CASE(wide_enumerator) { return UNSIGNED_ONE >> 4; }
constexpr Scoped operator|(Scoped a, Scoped b) { return Scoped(int(a) - int(b)); }
CASE(enumeration_operator) { return int(Scoped::X | Scoped::Y); }
