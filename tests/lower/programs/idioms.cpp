// What big-integer, hashing, tiling and rendering code is made of.

struct FieldConfig {
    static constexpr unsigned limbs = 2;
    template <unsigned N> struct Storage { uint32_t limbs[N]; };
    static constexpr Storage<limbs> modulus = {0xFFFFFFF1, 0x7FFFFFFF};
    static constexpr Storage<limbs> roots[2] = {{{1, 2}}, {{3, 4}}};
};
template <class C> class Element {
public:
    static constexpr unsigned N = C::limbs;
    typedef typename C::template Storage<N> Limbs;
    Limbs value;
    static constexpr Element from(uint32_t v) { Element e{}; e.value.limbs[0] = v; return e; }
    template <unsigned M = 1> static constexpr Limbs modulus() { switch (M) { case 1: return C::modulus; default: return {}; } }
    template <bool Subtract> static constexpr uint32_t add(const Limbs &a, const Limbs &b, Limbs &r) {
        uint64_t carry = Subtract;
        for (unsigned i = 0; i < N; i++) { carry += (uint64_t)a.limbs[i] + (Subtract ? ~b.limbs[i] : b.limbs[i]); r.limbs[i] = carry; carry >>= 32; }
        return carry;
    }
    friend Element operator-(Element a, const Element &b) { if (!add<true>(a.value, b.value, a.value)) add<false>(a.value, modulus<>(), a.value); return a; }
    friend bool operator==(const Element &a, const Element &b) { return a.value.limbs[0] == b.value.limbs[0]; }
    uint32_t &operator[](size_t i) { return value.limbs[i]; }
};
template <class F> struct Point { F x, y; Point negated() const { return {x, F::from(0) - y}; } };
CASE(field) { using F = Element<FieldConfig>; auto p = Point<F>{F::from(1), F::from(5)}.negated(); return p.y[0] + p.y[1] + (p.x == F::from(1)) + FieldConfig::roots[1].limbs[1]; }

static const uint32_t MODULUS[2] = {7, 9};
static constexpr uint64_t WIDE[1] = {0x200000001};
template <size_t N, const uint32_t P[], const uint32_t (&Q)[2], const uint32_t &K> struct Montgomery {
    uint32_t even[N];
    static uint32_t sum() { return P[1] + Q[0] * 10 + K * 100; }
};
static const uint32_t INVERSE = 3;
typedef Montgomery<2, MODULUS, MODULUS, INVERSE> Residue;
CASE(tables_as_arguments) { return Residue::sum() + ((const uint32_t *)WIDE)[1] * 1000; }

template <int N> struct Table { int v[N]; constexpr Table() : v() { for (int i = 0; i < N; ++i) v[i] = i * i; } };
constexpr Table<300> squares;
constexpr auto cubes = [] { std::array<int, 4> a{}; for (int i = 0; i < 4; ++i) a[i] = i * i * i; return a; }();
CASE(computed_tables) { return squares.v[299] + cubes[3]; }

#define ROTATE(x, n) (((x) >> (n)) | ((x) << (32 - (n))))
#define MIX(a, b) do { (a) += (b); (b) = ROTATE((b) ^ (a), 7); } while (0)
static const uint8_t order[2][4] = {{0, 1, 2, 3}, {2, 0, 3, 1}};
struct Hash { union { uint8_t bytes[16]; uint32_t words[4]; } block; uint32_t length; };
void absorb(Hash *h, const void *data, size_t n) { auto *p = static_cast<const uint8_t *>(data); while (n--) h->block.bytes[h->length++] = *p++; }
CASE(hashing) {
    Hash h = {0};
    absorb(&h, "abcdefg", 7);
    uint32_t *w = h.block.words;
    for (int r = 0; r < 2; r++) { MIX(w[order[r][0]], w[order[r][1]]); MIX(w[order[r][2]], w[order[r][3]]); }
    return w[0] ^ w[1] ^ w[2] ^ w[3];
}

template <class T, int R, int C> struct Fragment { static constexpr int rows{R}, size = R * C; T data[R][C]; };
template <class T> struct Pair { using type = T; };
template <> struct Pair<float> { using type = double; };
template <int Threads, class T = float> struct Kernel {
    using Element = T;
    static constexpr bool aligned = Threads % 32 == 0;
    enum : int { warps = Threads / 32 };
    using Accumulator = Fragment<typename Pair<T>::type, warps, (aligned ? 4 : 1)>;
    struct Shared { alignas(128) T a[Threads]; union { T b[3]; Accumulator c; }; };
    static_assert(warps > 0, "");
};
template <class K, class A = typename K::Accumulator> constexpr size_t bytes() { return sizeof(typename K::Shared) + A::size + A::rows; }
CASE(kernel_traits) { return bytes<Kernel<64>>() + bytes<Kernel<33, char>>() * 1000; }

template <class T, int N> struct Vector {
    T v[N];
    Vector() = default;
    template <class... A, class = std::enable_if_t<sizeof...(A) == N && (N > 1)>> Vector(A... a) : v{T(a)...} {}
    Vector(T s) { for (auto &x : v) x = s; }
    template <class U> explicit Vector(const Vector<U, N> &o) { for (int i = 0; i < N; ++i) v[i] = o.v[i]; }
    const T &x() const { return v[0]; }
    T &x() { return v[0]; }
};
template <class T, class U, int N> auto operator*(const Vector<T, N> &a, U s) -> Vector<decltype(T() * s), N> { Vector<decltype(T() * s), N> r; for (int i = 0; i < N; ++i) r.v[i] = a.v[i] * s; return r; }
template <class T, int N> T dot(const Vector<T, N> &a, const Vector<T, N> &b) { T s{}; for (int i = 0; i < N; ++i) s += a.v[i] * b.v[i]; return s; }
using Vector3 = Vector<float, 3>;
struct Ray { Vector3 origin{0.f}, direction = Vector3(1, 2, 3); float far = 1e3f; };
bool hit(const Ray &ray, float *t = nullptr, Ray *bounced = nullptr) { if (t) *t = ray.far; if (bounced != nullptr) *bounced = {ray.direction, ray.origin}; return t; }
CASE(geometry) { Ray r, s; float t; hit(r); hit(r, &t, &s); s.origin.x() += 1; return t + dot(s.origin, Vector3(Vector<int, 3>(2) * 1.5)); }

template <class To, class From> struct Convert { static To apply(From v) { return To(v); } };
template <class To, class From> To cast(From v) { return Convert<To, From>::apply(v); }
template <> int cast<int, float>(float v) { return 7; }
template <> inline long cast(char v) { return 8; }
template <class T> T zero();
template <> int zero<int>() { return 5; }
CASE(specialised_casts) { return cast<int>(1.f) + cast<int>(2.0) * 10 + cast<long>('a') * 100 + zero<int>() * 1000; }

template <class T, int N> int overload(T (&a)[N]) { return 1; }
template <class T, int M, int N> int overload(T (&a)[M][N]) { return 2; }
template <int N> int tagged(std::integral_constant<int, N>) { return N; }
int tagged(std::true_type) { return 100; }
template <class T, template <class, int> class V, int N> int lanes(V<T, N>) { return N; }
template <class T> int unwrap(const Pair<T> &) { return 1; }
template <class T> int unwrap(const T &) { return 2; }
CASE(patterns) { int a[2], b[2][2]; return overload(a) + overload(b) * 10 + tagged(std::bool_constant<(2 > 1)>{}) + lanes(Vector3()) * 1000 + unwrap(Pair<int>()) * 10000; }

struct Accessor { int *p; int &operator()(int i, int j) const { return p[i * 2 + j]; } };
struct Proxy { int &r; void operator=(int v) { r = v * 2; } operator int() const { return r; } };
struct Bits { int w; Proxy operator[](int) { return {w}; } };
CASE(proxies) { int m[4] = {}; Accessor a{m}; a(1, 1) = 3; a(0, 1) += a(1, 1)++; Bits b{}; b[0] = 4; int c = b[0]; return m[1] + m[3] * 10 + c * 100 + (b[0] + 1) * 1000; }
struct Cell { int a; float b; int get() const { return a; } };
CASE(placement) { alignas(Cell) char raw[sizeof(Cell)]; Cell *c = new (raw) Cell{6, 1}; return c->get(); }
CASE(compound_literals) { Cell c = (Cell){.a = 2}; c = {c.a + 1, 2}; Cell d[2] = {[0] = {1}, [1] = {5}}; return c.a + d[1].a * 10; }
CASE(pointer_arrays) { int a = 1, b = 2, *p[] = {&a, &b}; for (int *q : p) *q *= 3; const int *const *pp = p; return **pp + *pp[1] * 10; }
CASE(null_checks) { int a = 1, *p = nullptr, *q = &a, *z = 0; return (p == NULL) + (q != nullptr) * 10 + !z * 100 + (q ? *q : 0) * 1000 + (q == &a) * 10000; }
CASE(address_arithmetic) { int a[4] = {1, 2, 3, 4}; uintptr_t u = (uintptr_t)a + 8; char *c = (char *)a + 4; return *(int *)u + *(int *)c * 10 + (&a[3] - &a[1]) * 100; }
template <class T> struct Limits { static constexpr T lowest = -T(5); static const T highest; };
template <class T> const T Limits<T>::highest = T(9);
template <> const int Limits<int>::highest = 8;
CASE(static_members) { return Limits<int>::lowest + Limits<long>::highest * 10 + Limits<int>::highest * 100; }
constexpr int log2_of(int n, int p = 0) { return n <= 1 ? p : log2_of(n / 2, p + 1); }
template <int A, int B> struct Larger { static const int value = A > B ? A : B; };
CASE(constant_recursion) { int n = 64; return log2_of(n) + Larger<log2_of(1 << 20), (3 < 4)>::value * 10; }
template <int Begin, int End, class F> constexpr void static_for(F &&f) { if constexpr (Begin < End) { f.template operator()<Begin>(); static_for<Begin + 1, End>(f); } }
CASE(template_lambda_loop) { int s = 0; static_for<0, 3>([&]<int I>() { static_for<0, I>([&]<int J>() { s += Larger<I, J>::value; }); }); return s; }
template <class Tuple, size_t... I> int sum_tuple(const Tuple &t, std::index_sequence<I...>) { return (std::get<I>(t) + ...); }
template <class F, class... A> auto forward_to(F f, A &&...a) -> decltype(f(a...)) { return f(std::forward<A>(a)...); }
CASE(forwarding) { int x = 1; forward_to([](int &r, int v) { r += v; }, x, 4); return x + sum_tuple(std::make_tuple(1, 2, 3), std::make_index_sequence<3>{}) * 10; }
struct Moved { int v; Moved(int v) : v(v) {} Moved(const Moved &) = delete; Moved(Moved &&o) : v(o.v) {} Moved &operator=(Moved &&) = default; };
struct Layered : Moved { using Moved::Moved; Layered() : Moved(2) {} };
CASE(moves) { Moved a(3), b(std::move(a)); a = Moved(4); return a.v + b.v * 10 + Layered(5).v * 100 + Layered().v * 1000; }
CASE(auto_pointers) { int m[2][2] = {{1, 2}, {3, 4}}; auto *row = m[1]; auto all = m; const auto &same = m; auto (*cast)[4] = reinterpret_cast<int(*)[4]>(m); return row[1] + all[0][1] * 10 + same[1][0] * 100 + (*cast)[2] * 1000; }
CASE(own_type) { long all[2] = {3, 4}; long(*rows)[1] = reinterpret_cast<decltype(rows)>(all); return rows[1][0]; }
template <class R, class A> R widened(A a);
template <> int widened(char a) { return 1; }
template <> long widened(char a) { return 2; }
CASE(specialised_by_result) { return widened<int>('a') + widened<long>('a') * 10; }
struct Triple { int e[3]; int operator[](int i) const { return e[i]; } int &operator[](int i) { return e[i]; } };
template <class T> struct Width { static const int value = sizeof(T); };
template <class T> struct Width<const T> : Width<T> {};
template <class T> struct Width<T volatile> { static const int value = 0; };
CASE(const_twins) { Triple t{}; t[1] = 5; return t[1] + Width<short>::value * 10; }
template <int N> std::enable_if_t<(N > 1), int> declared_twice(int x);
template <int N> std::enable_if_t<(N <= 1), int> declared_twice(int x);
template <int N> std::enable_if_t<(N > 1), int> declared_twice(int x) { return 1; }
template <int N> std::enable_if_t<(N <= 1), int> declared_twice(int x) { return 2; }
CASE(constrained_prototypes) { return declared_twice<2>(0) + declared_twice<1>(0) * 10; }
template <class T> int from_one(T a, typename Pair<T>::type b) { return sizeof(T); }
template <class T, int N> int by_class(Vector<T, N>, T) { return 1; }
template <class V, class S> int by_class(V, S) { return 2; }
template <class A, class B> int alike(A, B) { return 1; }
template <class A> int alike(A, A) { return 2; }
template <class A> int counted(A) { return 1; }
template <class... A> int counted(A...) { return 2; }
CASE(more_specialised) { return from_one(1.f, 2) + by_class(Vector3(), 1.f) * 10 + by_class(Vector3(), 1) * 100 + alike(1, 1) * 1000 + counted(1) * 10000; }
template <class T, int N, bool Wide = (sizeof(T) * N > 8), class = void> struct Loader { static const int id = 1; };
template <class T, int N> struct Loader<T, N, true> { static const int id = 2; };
template <class T> struct Loader<T, 4, true> { static const int id = 3; };
template <class T, int N> struct Loader<T, N, false, std::enable_if_t<std::is_floating_point<T>::value>> { static const int id = 4; };
CASE(defaulted_specialisation) { return Loader<int, 1>::id + Loader<int, 8>::id * 10 + Loader<int, 4>::id * 100 + Loader<float, 1>::id * 1000; }
int pick(unsigned, unsigned) { return 1; }
int pick(int, int) { return 2; }
int pick(float, float) { return 3; }
int pick(const Vector3 &, float) { return 4; }
CASE(literal_overloads) { uint8_t b = 1; return pick(b, 1) + pick(1u, 2u) * 10 + pick(1.f, 2.f) * 100 + pick(Vector3(), 2) * 1000; }
struct Shadowed : Cell { int a = 9; int both() { return a * 10 + Cell::a; } };
CASE(members_without_objects) { Shadowed s; s.Cell::a = 1; return sizeof(Triple::e) + 100 * (std::is_same_v<decltype(Triple::e), int[3]>) + s.both() * 1000; }
template <class P> struct Span { P first; };
template <class P> Span<P> span(P first) { return {first}; }
template <class P> int apart(P a, P b) { return b - a; }
int second(Span<const int *> s) { const int *const *p = &s.first; return (*p)[1]; }
template <class T> void advance(T *&p) { ++p; }
CASE(pointers_to_const) { int a[3] = {1, 2, 3}; const int *c = a; advance(c); return second(span(&c[0])) + apart(c, &c[1]) * 10; }
