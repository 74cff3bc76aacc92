// Statements, and every way to change a variable.

CASE(nested_loops) { int s = 0; for (int i = 0; i < 4; ++i) for (int j = i; j < 4; j++) { if (j == 2) continue; s += i * j; } return s; }
CASE(halving) { int s = 0; for (int o = 16; o > 0; o >>= 1) s += o; for (int o = 1; o < 9; o *= 2) s += o; return s; }
CASE(while_and_do) { int n = 5, s = 0; while (n--) s += n; do s++; while (s < 3); return s; }
CASE(endless) { int i = 0; for (;;) { if (++i == 7) break; } while (true) { if (i++ > 8) return i; } }
CASE(fallthrough) { int s = 0; for (int i = 0; i < 5; ++i) switch (i) { case 0: s += 1; case 1: s += 10; break; default: s += 100; case 3: s += 1000; continue; } return s; }
CASE(switch_with_blocks) { int k = 2; switch (int j = k + 1; j) { case 1: { return 4; } case 3: { int z = j * 2; k = z; } break; } return k; }
CASE(goto_forwards) { int s = 1; for (int i = 0; i < 4; ++i) { if (i == 2) goto done; s *= 3; } s = 0; done: return s; }
CASE(goto_backwards) { int i = 0, s = 0; again: s += i; if (++i < 4) goto again; return s; }
CASE(shadowing) { int a = 1; { int a = 2; a++; } for (int a = 0; a < 2; ++a) {} if (int a = 5; a) {} return a; }
CASE(range_loops) { int a[3] = {1, 2, 3}, s = 0; for (int &x : a) x *= 2; for (auto x : a) s += x; for (int x : {5, 6}) s += x; return s; }
CASE(statement_expression) { int a = ({ int t = 4; t * t; }); return a; }

void set(int &x, int v) { x = v; }
void set_through(int *x) { *x += 2; }
struct Holder { int &r; void bump() { ++r; } };
#define SET(x, v) ((x) = (v))
#define BUMP(x) ((x)++)
CASE(write_in_parentheses) { int x = 1, y = 1, z = 1; SET(x, 5); BUMP(y); ++(z); return x * 100 + y * 10 + z; }
CASE(write_by_reference) { int x = 1; int &r(x); r = 4; int y = 1; int &q{y}; q = 5; int z = 1; auto &&w = (z); w = 6; return x * 100 + y * 10 + z; }
CASE(write_by_call) { int x = 1, y = 1; set(x, 3); set_through(&(y)); return x * 10 + y; }
CASE(write_by_cast) { int x = 1; (unsigned &)x = 7; int y = 1; reinterpret_cast<float &>(y) = 0; return x * 10 + y; }
CASE(write_by_conditional) { int x = 1, y = 2; (x < y ? x : y) = 9; return x * 10 + y; }
CASE(write_by_member) { int x = 1; Holder h{x}; h.bump(); return x; }
CASE(write_by_capture) { int x = 1; [&r = x] { r = 8; }(); return x; }
CASE(write_after_label) { int x = 1, y = 1; if (x) x = 2; else y = 3; switch (x) { case 2: y = 4; } return x * 10 + y; }
CASE(write_chained) { int x = 0, y = 0; x = y = 3; (x += 1) *= 2; return x * 10 + y; }
int &min(int &a, int &b) { return a < b ? a : b; }
CASE(write_through_min) { int x = 1, y = 2; min(x, y) = 7; return x * 10 + y; }
struct Sink { int n; Sink &operator>>(int &x) { x = ++n; return *this; } };
CASE(write_by_operator) { int x = 0, y = 0; Sink s{4}; s >> x >> y; return x * 10 + y; }
using IntRef = int &;
CASE(write_by_alias) { int x = 1; IntRef r = x; r = 2; decltype(auto) d = (x); d += 3; return x; }
int parameter_written(int n) { SET(n, n + 1); return n; }
CASE(write_to_parameter) { int n = 3; return parameter_written(n) * 10 + n; }
template <class... T> void bump_all(T &...x) { (++x, ...); }
template <class... T> int bump_copies(T... x) { (++x, ...); return (x + ...); }
CASE(write_to_pack) { int a = 1, b = 2; bump_all(a, b); return bump_copies(a, b) * 100 + a * 10 + b; }
CASE(pointer_walk) { int a[4] = {1, 2, 3, 4}, *p = a; *p++ = 9; *++p += 1; int **q = &p; --*q; return *p + a[0] * 10 + a[2] * 100 + (p - a) * 1000; }
CASE(pointer_loop) { int a[4] = {1, 2, 3, 4}, s = 0; for (int *p = a; p != a + 4; ++p) s += *p; return s + 2 [a]; }
CASE(matrix) { int m[2][3] = {{1, 2, 3}, {4}}; int(*row)[3] = m + 1; int(&first)[3] = m[0]; return (*row)[0] + row[0][1] + first[2] * 10; }
CASE(swapping) { int a = 1, b = 2, c[2] = {3, 4}, d[2] = {5, 6}; std::swap(a, b); std::swap(c, d); return a * 100 + b * 10 + c[1]; }

int factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }
constexpr int fibonacci(int n) { int a = 0, b = 1; while (n--) { int t = a + b; a = b; b = t; } return a; }
CASE(recursion) { constexpr int f = fibonacci(30); return factorial(5) + f; }
int twice(int x) { return 2 * x; }
int thrice(int x) { return 3 * x; }
int apply(int (*f)(int), int x) { return f(x); }
int (*const steps[])(int) = {twice, thrice};
CASE(function_pointers) { int (*table[2])(int) = {twice, &thrice}; return apply(twice, 1) + (*table[1])(10) + steps[1](100); }
int defaulted(int a, int b = 2, int c = 3);
int defaulted(int a, int b, int c) { return a * 100 + b * 10 + c; }
CASE(default_arguments) { return defaulted(1) + defaulted(1, 5); }
static const int primes[] = {2, 3, 5, 7};
constexpr int squares[2][2] = {{1, 4}, {9, 16}};
CASE(constant_tables) { static constexpr int local[] = {6, 7}; return primes[3] + squares[1][0] + local[1] + sizeof(primes); }
