"""The names that C23, and the GNU modes that compilers start in, add to the C library."""

from __future__ import annotations

import re

# Each of these also has a float and a long double form, such as `expf` and `expl`.
MATH_FUNCTIONS = """
    acos acosh asin asinh atan atan2 atanh cabs cacos cacosh carg casin casinh catan catanh cbrt
    ccos ccosh ceil cexp cimag clog conj copysign cos cosh cospi cpow cproj creal csin csinh csqrt
    ctan ctanh drem erf erfc exp exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod frexp
    gamma hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb
    lrint lround modf nan nearbyint nextafter nextdown nexttoward nextup pow pow10 remainder remquo
    rint round roundeven rsqrt scalb scalbln scalbn signbit significand sin sincos sinh sinpi sqrt
    tan tanh tgamma trunc y0 y1 yn
"""
_NEWER_MATH = """
    acospi asinpi atan2pi atanpi canonicalize clog10 compoundn exp10m1 exp2m1 fmaximum fmaximum_mag
    fmaximum_mag_num fmaximum_num fmaxmag fminimum fminimum_mag fminimum_mag_num fminimum_num
    fminmag fromfp fromfpx getpayload llogb log10p1 log2p1 logp1 pown powr rootn setpayload
    setpayloadsig tanpi totalorder totalordermag ufromfp ufromfpx
"""
_FUNCTIONS = """
    FD_CLR FD_ISSET FD_SET FD_ZERO WEXITSTATUS WIFCONTINUED WIFEXITED WIFSIGNALED WIFSTOPPED
    WSTOPSIG WTERMSIG a64l arc4random arc4random_buf arc4random_uniform at_quick_exit basename
    call_once canonicalize_file_name clearenv dcgettext dgettext ecvt erand48 execl execle execlp
    execv execve execvp explicit_bzero fcvt fd_mask fd_set feclearexcept fegetenv fegetexceptflag
    fegetround feholdexcept feraiseexcept fesetenv fesetexceptflag fesetround fetestexcept
    feupdateenv ffsimax ffsl ffsll free_aligned_sized free_sized gcvt getloadavg getpt getsubopt
    gettext grantpt isascii iscanonical iseqsig issignaling issubnormal iszero jrand48 l64a lcong48
    lrand48 memalignment memccpy memfrob memmem mempcpy memrchr memset_explicit mkdtemp mktemp
    mrand48 nrand48 on_exit once_flag posix_memalign posix_openpt pselect ptsname putenv qecvt qfcvt
    qgcvt quick_exit rawmemchr reallocarray realpath rpmatch secure_getenv setenv sigabbrev_np
    sigdescr_np srand48 stpcpy stpncpy strcasecmp strcasestr strchrnul strdupa strerrordesc_np
    strerrorname_np strfmon strfry strlcat strlcpy strncasecmp strndup strndupa strnlen strsep
    strsignal strtoq strtouq strverscmp toascii towlower towupper u_char u_int u_long u_short
    unlockpt unsetenv vfscanf vscanf vsscanf
"""
_SIZED_FLOAT = r"[fd](16|32|64|128)x?"
_FLOAT = rf"(f|l|{_SIZED_FLOAT})?"
_FAMILY = re.compile(
    rf"({'|'.join((MATH_FUNCTIONS + _NEWER_MATH).split())}){_FLOAT}|l?gamma{_FLOAT}_r"
    rf"|(f|d(?=\w+l$)|{_SIZED_FLOAT})(add|sub|mul|div|fma|sqrt){_FLOAT}"  # these round to less
    rf"|str(to|from)(d|f|l|ld|ll|ul|ull|{_SIZED_FLOAT})(_l)?|str(n?casecmp|coll|error|xfrm)_l"
    r"|(q?[ef]cvt|[dejlmns]rand48|seed48|lcong48|s?random|rand|(init|set)state|qsort|ptsname)_r"
    r"|str(error|tok)_r|mko?stemps?(64)?|hto[bl]e(16|32|64)|[bl]e(16|32|64)toh"
    r"|isw(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)"
    r"|f?(printf|putc|putchar|puts|write)_unlocked|(pthread\w*|u_int\d+|(u_)?quad|[gpu]id|fsid)_t"
    r"|((fs)?(blk|fil)cnt|ino|l?off)(64)?_t|(blksize|[cd]addr|clockid|comparison_fn|locale)_t"
    r"|(nlink|register|sigset|s?useconds|timer)_t"
)
_MACRO = re.compile(
    r"(BIG|LITTLE|PDP)_ENDIAN|BYTE_ORDER|FD_SETSIZE|MATH_ERR(EXCEPT|NO)|MB_CUR_MAX|NFDBITS"
    r"|W(CONTINUED|EXITED|NOHANG|NOWAIT|STOPPED|UNTRACED)"
    r"|(PTRDIFF|SIG_ATOMIC|WCHAR|WINT)_(MAX|MIN|WIDTH)|SNAN(L|F(\d+X?)?)?"
    rf"|M_(E|LN10|LN2|LOG10E|LOG2E|PI|PI_2|PI_4|1_PI|2_PI|2_SQRTPI|SQRT1_2|SQRT2){_FLOAT}"
)


def is_macro(name: str) -> bool:
    """One that is replaced wherever it stands, and so cannot name a parameter."""
    return bool(_MACRO.fullmatch(name))


def is_declared(name: str) -> bool:
    return name in _FUNCTIONS.split() or bool(_FAMILY.fullmatch(name)) or is_macro(name)
