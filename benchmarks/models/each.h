/* Promela has no parameters on transitions and no quantifiers, so the twins write both out with these macros.
 * FOR1(n, f) is f(0) f(1) ... f(n - 1), for n up to 10. FOR2 and FOR3 give f every pair and every triple.
 * Within an f, EACH(n, g, x) is g(x, 0) ... g(x, n - 1). */

#define FOR1(n, f)        SCAN(EACH(n, ONE, f))
#define FOR2(n, m, f)     SCAN(EACH(n, TWO, f, m))
#define FOR3(n, m, k, f)  SCAN(EACH(n, THREE, f, m, k))

#define ONE(f, x)          f(x)
#define TWO(f, m, x)       EACH(m, f, x)
#define THREE(f, m, k, x)  EACH(m, LAST, f, k, x)
#define LAST(f, k, x, y)   EACH(k, f, x, y)

/* A macro cannot expand within itself, so each call of f waits for a later scan. */
#define NOTHING()
#define LATER(f)   f NOTHING()
#define SAME(...)  __VA_ARGS__
#define SCAN(...)  SAME(SAME(SAME(SAME(__VA_ARGS__))))

#define JOIN(a, b)      a ## b
#define EACH(n, ...)    JOIN(EACH_, n)(__VA_ARGS__)
#define EACH_1(f, ...)  LATER(f)(__VA_ARGS__, 0)
#define EACH_2(f, ...)  EACH_1(f, __VA_ARGS__) LATER(f)(__VA_ARGS__, 1)
#define EACH_3(f, ...)  EACH_2(f, __VA_ARGS__) LATER(f)(__VA_ARGS__, 2)
#define EACH_4(f, ...)  EACH_3(f, __VA_ARGS__) LATER(f)(__VA_ARGS__, 3)
#define EACH_5(f, ...)  EACH_4(f, __VA_ARGS__) LATER(f)(__VA_ARGS__, 4)
#define EACH_6(f, ...)  EACH_5(f, __VA_ARGS__) LATER(f)(__VA_ARGS__, 5)
#define EACH_7(f, ...)  EACH_6(f, __VA_ARGS__) LATER(f)(__VA_ARGS__, 6)
#define EACH_8(f, ...)  EACH_7(f, __VA_ARGS__) LATER(f)(__VA_ARGS__, 7)
#define EACH_9(f, ...)  EACH_8(f, __VA_ARGS__) LATER(f)(__VA_ARGS__, 8)
#define EACH_10(f, ...) EACH_9(f, __VA_ARGS__) LATER(f)(__VA_ARGS__, 9)

/* A set of small numbers is a bit mask. */
#define BIT(x)          (1 << (x))
#define ALL(n)          (BIT(n) - 1)
#define HAS(set, x)     ((set) & BIT(x))
#define ADD(set, x)     set = set | BIT(x)
#define REMOVE(set, x)  set = set & ~BIT(x)

/* As a guard, an invariant is evaluated once in each state, and costs no transition while it holds. */
#define INVARIANT(claim)  :: d_step { !(claim) -> assert(false) }
