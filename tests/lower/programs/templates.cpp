// Deduction, specialisation, packs, traits, overloading and name lookup.

template <int N> struct Log2 { static constexpr int value = 1 + Log2<N / 2>::value; };
template <> struct Log2<1> { enum { value = 0 }; };
template <class T> constexpr int width = sizeof(T);
template <class T> constexpr int width<T *> = 100;
CASE(recursive_class) { return Log2<64>::value + width<double> * 10 + width<int *> * 10; }

template <class T, class U = T, int N = sizeof(U)> struct Pick { static int f() { return N; } };
template <class T, int N> struct Pick<T *, T, N> { static int f() { return 50; } };
template <class T> struct Pick<T, char, 1> { static int f() { return 600; } };
CASE(partial_specialisation) { return Pick<short>::f() + Pick<int *, int>::f() + Pick<float, char>::f(); }

template <class T> int kind(T) { return 1; }
template <class T> int kind(T *) { return 2; }
template <> int kind<float>(float) { return 3; }
int kind(double) { return 4; }
template <class T, int N> int length(const T (&)[N]) { return N; }
CASE(function_ordering) { int a[7]; return kind(1) + kind(a) * 10 + kind(1.f) * 100 + kind(1.0) * 1000 + length(a) * 10000; }
int rank(int) { return 1; }
int rank(long) { return 2; }
int rank(double) { return 3; }
int rank(const void *) { return 4; }
int rank(bool) { return 5; }
CASE(conversion_ranks) { int x; return rank('a') + rank(1L) * 10 + rank(1.f) * 100 + rank(&x) * 1000 + rank(true) * 10000; }

template <class T> std::enable_if_t<std::is_integral<T>::value, int> sort_of(T) { return 1; }
template <class T> typename std::enable_if<std::is_floating_point_v<T>, int>::type sort_of(T) { return 2; }
template <int N, std::enable_if_t<(N > 2), bool> = true> int large() { return 1; }
template <int N, std::enable_if_t<(N <= 2), bool> = true> int large() { return 0; }
template <class T, class = void> struct has_size : std::false_type {};
template <class T> struct has_size<T, std::void_t<decltype(T::size)>> : std::true_type {};
template <class T, class = void> struct has_run : std::false_type {};
template <class T> struct has_run<T, std::void_t<decltype(std::declval<T>().run())>> : std::true_type {};
struct Sized { static constexpr int size = 3; void run() {} };
struct Bare {};
CASE(substitution_failure) { return sort_of(1) + sort_of(1.f) * 10 + large<3>() * 100 + large<2>() * 1000; }
CASE(detection) { return has_size<Sized>::value + has_size<Bare>::value * 10 + has_run<Sized>::value * 100 + has_run<Bare>() * 1000 + has_size<int>::value * 10000; }
template <class T> auto probe(T t, int) -> decltype(t.size) { return t.size; }
template <class T> int probe(T, long) { return 9; }
CASE(expression_failure) { return probe(Sized{}, 0) + probe(Bare{}, 0) * 10; }
template <class T> concept Small = sizeof(T) < 4;
template <Small T> int terse(T v) { return sizeof(T); }
int abbreviated(auto v) { return sizeof(v); }
CASE(concepts) { return terse(short(1)) * 1000 + abbreviated(1.0) * 10000; }

int total() { return 0; }
template <class T, class... Rest> int total(T first, Rest... rest) { return first + 2 * total(rest...); }
template <int... N> constexpr int product = (N * ... * 1);
template <int... N> int differences() { return (N - ...) * 100 + (... - N); }
template <class... T> int sizes() { int all[] = {sizeof(T)...}; return all[1] + sizeof...(T) + sizeof(all); }
CASE(packs) { return total(1, 2.f, 3L) + product<2, 3, 4> * 100 + sizes<char, double, int>() * 10000; }
CASE(fold_direction) { return differences<9, 4, 2>(); }
template <int... N> int first_over(int limit) { int found = 0; ((N > limit ? (found = N, true) : false) || ...); return found; }
CASE(fold_stops_early) { return first_over<1, 5, 9>(3); }
template <class F, size_t... I> void each(F &&f, std::index_sequence<I...>) { (f(std::integral_constant<int, I>{}), ...); }
template <int N, class F> void unrolled(F &&f) { each(std::forward<F>(f), std::make_index_sequence<N>{}); }
CASE(static_loop) { int s = 0; unrolled<4>([&](auto i) { s += Log2<(2 << decltype(i)::value)>::value * i; if constexpr (i == 2) s += Log2<i + 2>::value; }); return s; }
template <int I, int N> struct Unroll { template <class F> static void run(F f) { f(I); Unroll<I + 1, N>::run(f); } };
template <int N> struct Unroll<N, N> { template <class F> static void run(F) {} };
CASE(recursive_unroll) { int s = 0; Unroll<0, 5>::run([&s](int i) { s += i; }); return s; }
template <class... T> struct List {};
template <class H, class... T> struct List<H, T...> : List<T...> { H head; static constexpr int n = 1 + sizeof...(T); };
template <class... T> struct All : T... {};
struct OnInt { int f(int) { return 1; } };
struct OnReal { int g(double) { return 2; } };
CASE(recursive_bases) { return sizeof(List<int, double, int>) + List<int, char>::n * 100; }
CASE(pack_of_bases) { All<OnInt, OnReal> o; return o.f(1) + o.g(1.0) * 10; }

template <class T> struct Add { T operator()(T a, T b) const { return a + b; } };
template <template <class> class Op, class T> T combine(T a, T b) { return Op<T>()(a, b); }
int negate(int x) { return -x; }
template <int (*F)(int)> int call(int x) { return F(x); }
template <auto V> int size_of_value() { return sizeof(V) + V; }
CASE(unusual_parameters) { return combine<Add>(2, 3) + call<negate>(10) + call<&negate>(100) + size_of_value<2L>() * 1000; }
struct Config { int rows, columns; constexpr int area() const { return rows * columns; } };
template <Config C> int area() { int cells[C.area()]; return sizeof(cells) + C.rows; }
constexpr Config config(int k) { return k > 1 ? Config{k, 2} : Config{1, 1}; }
CASE(class_as_argument) { return area<Config{2, 3}>() + area<config(5)>() * 100; }
CASE(constant_object) { constexpr Config c = config(4); static_assert(c.rows == 4); int a[c.area()]; return Log2<c.rows>::value + sizeof(a); }

template <class T, int N> struct Tile {
    using value_type = T;
    template <class U> using rebound = Tile<U, N>;
    static constexpr int count = N;
    T v[N];
    template <int I> T &at() { return v[I]; }
    template <class U> U first_as() const;
    T sum() const;
    static int tag();
};
template <class T, int N> template <class U> U Tile<T, N>::first_as() const { return U(v[0]); }
template <class E, int M> E Tile<E, M>::sum() const { E s = 0; for (int i = 0; i < M; ++i) s += v[i]; return s; }
template <class T, int N> int Tile<T, N>::tag() { return 1; }
template <> int Tile<char, 1>::tag() { return 2; }
template <class T, int N> Tile<T, N> operator+(Tile<T, N> a, const Tile<T, N> &b) { for (int i = 0; i < N; ++i) a.v[i] += b.v[i]; return a; }
template <class G> int use(G g) { typename G::template rebound<char> r; g.template at<1>() = 5; return sizeof(r) + g.sum() + sizeof(typename G::value_type); }
CASE(member_templates) { Tile<float, 2> t{{1.5f, 2}}; return use(t + t) + t.first_as<int>() * 100; }
CASE(member_specialisation) { return Tile<int, 1>::tag() + Tile<char, 1>::tag() * 10; }
template <class T> struct Box { T v; Box(T v) : v(v) {} };
template <class A, class B> struct Two { A a; B b; };
template <class A, class B> Two(A, B) -> Two<A, B>;
CASE(class_deduction) { Box b(2.5); Box c{'a'}; auto d = Box(1L); Two t{1, 2.0}; std::array a{1, 2, 3}; std::pair p(1, 'a'); return sizeof(b) + sizeof(c) * 10 + d.v * 100 + t.b * 1000 + a[2] * 10000 + sizeof(p); }
template <class T> struct Traits;
template <> struct Traits<float> { using wide = double; template <int N> struct Inner { static const int v = N; }; };
template <class T> struct Child : Traits<T> { using typename Traits<T>::wide; using Parent = Traits<T>; int f() { return sizeof(wide) + Parent::template Inner<3>::v; } };
CASE(dependent_bases) { return Child<float>().f(); }
template <class T> auto widen(T v) { if constexpr (sizeof(T) < 4) return int(v); else if constexpr (std::is_same_v<T, float>) return double(v); else return v; }
template <class A, class B> auto sum_of(A a, B b) -> decltype(a + b) { return a + b; }
template <class T> decltype(auto) element(T &a) { return a[0]; }
CASE(deduced_results) { int a[1] = {1}; element(a) = 4; return sizeof(widen('a')) + sizeof(widen(1.f)) * 10 + sizeof(sum_of(1, 2.0)) * 100 + a[0] * 1000; }
CASE(traits) { return sizeof(std::conditional_t<(2 > 1), char, long>) + std::is_same<std::decay_t<const int &>, int>::value * 10 + std::is_signed_v<std::make_unsigned_t<int>> * 100 + sizeof(std::common_type_t<int, double>) * 1000; }
CASE(more_traits) { return std::extent_v<int[3]> + std::is_empty_v<Bare> * 10 + std::tuple_size<std::tuple<int, int>>::value * 100 + sizeof(std::tuple_element_t<1, std::tuple<char, double>>) * 1000; }

namespace outer { inline namespace v1 { int version() { return 1; } } namespace inner { struct S { int v; }; int find(S s) { return s.v; } enum E { K = 4 }; int find(E) { return 7; } } }
namespace shorter = outer::inner;
namespace outer::inner { constexpr int depth = 2; }
namespace { int hidden() { return 3; } }
CASE(namespaces) { using outer::version; using namespace shorter; return version() + depth * 10 + hidden() * 100; }
CASE(argument_lookup) { return find(shorter::S{5}) + find(shorter::K) * 10; }
namespace first { int f(int) { return 1; } }
namespace second { int f(double) { return 2; } }
namespace merged { using first::f; using second::f; int f(char) { return 3; } }
CASE(using_declarations) { using first::f; using second::f; return f(1) + f(1.0) * 10 + merged::f(1) * 100 + merged::f(1.0) * 1000 + merged::f('a') * 10000; }
enum class dir { x, y };
struct ray { int v; };
struct Hit { struct ray ray; int d; };
CASE(hidden_types) { int dir = 3; Hit h{{2}, 1}; return dir + int(dir::y) * 10 + h.ray.v * 100; }
