// Members, constructors, inheritance, operators and lambdas.

struct Vec {
    float x = 0, y = 0;
    Vec() = default;
    Vec(float x, float y) : x(x), y(y) {}
    explicit Vec(float s) : Vec(s, s) {}
    Vec operator-() const { return {-x, -y}; }
    Vec &operator+=(const Vec &o) { x += o.x; y += o.y; return *this; }
    float &operator[](int i) { return i ? y : x; }
    float operator[](int i) const { return (&x)[i]; }
    friend Vec operator*(float s, Vec v) { return Vec(s * v.x, s * v.y); }
    static Vec unit() { return Vec{1, 0}; }
    float dot(const Vec &o) const;
};
float Vec::dot(const Vec &o) const { return x * o.x + y * o.y; }
Vec operator+(Vec a, const Vec &b) { return a += b; }
CASE(vectors) { Vec a(1, 2), b = 2 * -a + Vec(5), c; c[1] = 3; return (b + c).dot(Vec::unit() + a) + b[0]; }
CASE(chained_references) { Vec a; (a += Vec(1)) += Vec(2, 3); Vec all[2]; all[1] = a; return all[1].y + all[0].x; }

struct Base { int a; Base(int a = 1) : a(a) {} int get() const { return a; } int name() { return 1; } };
struct Other { int b = 20; int other() { return b; } };
struct Derived : Base, Other { int c; Derived() : Base(3), c(a + b) {} int name() { return 2 + Base::name(); } };
struct Inherits : Base { using Base::Base; };
CASE(inheritance) { Derived d; Other &o = d; Other *p = &d; p->b++; return d.get() + o.other() + d.c + d.name() + d.Base::name() * 100; }
CASE(downcast) { Derived d; Other &o = d; return static_cast<Derived &>(o).c + static_cast<Derived *>(&o)->a + Inherits(7).get(); }
struct Hider : Base { using Base::get; int get(int k) const { return k * 2; } };
CASE(using_overloads) { Hider h; return h.get() + h.get(5); }
template <class D> struct Shape { int area() { return static_cast<D *>(this)->side() * static_cast<D &>(*this).side(); } };
struct Square : Shape<Square> { int s; int side() { return s; } };
CASE(curiously_recurring) { Square q; q.s = 6; return q.area(); }
struct Animal { virtual int legs() const { return 0; } int twice() const { return 2 * legs(); } };
struct Dog : Animal { int legs() const override { return 4; } };
CASE(known_virtual) { Dog d; const Animal &a = d; return a.legs() + d.twice() * 10 + a.Animal::legs() + sizeof(Dog) * 1000; }

struct Guard { int &n; int k; Guard(int &n, int k) : n(n), k(k) {} ~Guard() { n = n * 10 + k; } };
int leaves_early(int &n) { Guard g(n, 3); if (n) { Guard h(n, 4); return n; } return 0; }
CASE(destructors) { int n = 0; { Guard a(n, 1), b(n, 2); } int seen = leaves_early(n); return n * 100 + seen; }
CASE(destructors_in_loops) { int n = 0; for (int i = 1; i < 5; ++i) { Guard g(n, i); if (i == 1) continue; if (i == 3) break; } return n; }
struct Counted { int n; Counted(int n) : n(n) {} Counted(const Counted &o) : n(o.n + 1) {} Counted &operator=(const Counted &o) { n = o.n + 10; return *this; } };
int by_value(Counted c) { return c.n; }
CASE(user_copies) { Counted a(1), b = a, c = Counted(5), d(0); d = a; return b.n + by_value(a) * 10 + c.n * 100 + d.n * 1000; }

struct Fixed { int raw; Fixed(int v) : raw(v * 16) {} explicit operator int() const { return raw / 16; } explicit operator bool() const { return raw > 16; } operator float() const { return raw / 32.f; } };
int takes(Fixed f) { return f.raw; }
CASE(conversions) { Fixed f = 3; float g = f; return (int)f + takes(2) * 10 + (f ? 1000 : 0) + g * 2 + !Fixed(1); }
struct Iterator { int i; int operator*() const { return i * i; } Iterator &operator++() { ++i; return *this; } bool operator!=(Iterator o) const { return i != o.i; } };
struct Range { int n; Iterator begin() const { return {0}; } Iterator end() const { return {n}; } };
CASE(iterators) { int s = 0; for (int v : Range{4}) s += v; return s; }
struct Pointer { Vec *p; Vec *operator->() { return p; } Vec &operator*() { return *p; } };
CASE(smart_pointer) { Vec v(1, 2); Pointer p{&v}; p->x = 5; return (*p).x + p->dot(v); }
struct Truth { int v; Truth operator&&(Truth o) const { return {v + o.v}; } Truth operator!() const { return {v * 10}; } };
CASE(logical_operators) { return (Truth{1} && !Truth{2}).v; }
struct Outer { struct Inner { int v; enum { K = 3 }; static constexpr int L = K + 1; }; Inner items[2]; static const int M; int last; };
const int Outer::M = 50;
CASE(nesting) { Outer o = {1, 2, 3}, p{{{4}, {5}}}; return o.items[1].v + o.last + p.items[1].v + p.last + Outer::Inner::L + o.items[0].K + Outer::M; }
struct Options { int a = 1, b = a + 1; float c; };
CASE(designators) { Options o{.a = 5, .c = 2}, p{}; return o.a + o.b * 10 + o.c * 100 + p.b * 1000; }
struct Limbs { uint32_t v[4]; constexpr Limbs(uint32_t a, uint32_t b) : v{a, b} {} };
struct Field { static constexpr Limbs modulus{7, 9}; static constexpr uint32_t one[2] = {3, 4}; static constexpr Limbs get() { return modulus; } };
CASE(constant_members) { constexpr Limbs m = Field::get(); return m.v[1] + Field::modulus.v[0] * 10 + Field::one[1] * 100 + m.v[3]; }
CASE(local_class) { struct Local { int v; int f() { return v + 1; } }; typedef struct { Local l; } Wrap; Wrap w{{4}}; return w.l.f(); }
struct Colour { union { struct { int r, g; }; int c[2]; }; Colour(int r, int g) : r(r), g(g) {} };
CASE(anonymous_members) { Colour c(1, 2); c.c[0] += 5; return c.r * 10 + c.c[1]; }
struct Summed { int total = 0; Summed(std::initializer_list<int> all) { for (int v : all) total += v * all.size(); } };
CASE(initializer_lists) { Summed s{1, 2, 3}; return s.total + std::max({1, 9, 4}) * 100; }

CASE(captures) { int a = 1, b = 2; auto f = [a, &b] { return a + b; }; a = b = 10; return f(); }
CASE(mutable_lambda) { int a = 1; auto f = [=]() mutable { return ++a; }; f(); return f() * 10 + a; }
CASE(generic_lambda) { auto f = [](auto a, auto &&b) { b += a; return sizeof(a); }; int x = 1; return f(2.0, x) + f('a', x) + x; }
CASE(lambda_returning_lambda) { auto make = [](int k) { return [k](int x) { return k * x; }; }; return make(3)(4) + make(5)(6); }
CASE(template_lambda) { auto f = []<int N>(int x) { return N * x; }; return f.template operator()<4>(2); }
struct Scaler { int k; int run() { auto f = [this](int x) { return k * x + get(); }; auto g = [&] { k++; }; g(); return f(2); } int get() { return k; } };
CASE(lambda_in_member) { return Scaler{3}.run(); }
template <class F> void repeat(int n, F f) { for (int i = 0; i < n; ++i) f(i); }
CASE(lambda_in_loop) { int s = 0; repeat(3, [&](int i) { repeat(2, [&](int j) { s += i * j + 1; }); }); return s; }
CASE(lambda_as_pointer) { int (*f)(int) = [](int x) { return x + 1; }; return f(2); }
constexpr auto square = [](int x) { return x * x; };
CASE(global_lambda) { int a[square(2)]; return square(3) + sizeof(a); }

std::pair<int, float> both() { return {1, 2.5f}; }
CASE(bindings) { auto [a, b] = both(); int v[2] = {3, 4}; auto &[c, d] = v; c++; return a + b * 2 + v[0] * 10 + d * 100; }
CASE(tuples) { int a, b; std::tie(a, b) = std::make_tuple(1, 2); auto t = std::make_tuple(3, 4.0, 'a'); std::get<0>(t)++; return a + b * 10 + std::get<0>(t) * 100 + std::get<2>(t); }
CASE(arrays) { std::array<int, 3> a{1, 2, 3}; auto b = a; b[0] = 7; int s = 0; for (int v : b) s += v; return s + a.size() + a[0]; }
