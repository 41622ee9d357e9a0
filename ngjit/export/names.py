"""Python names as C identifiers."""

from __future__ import annotations

import re

from ngjit.export.libc import MATH_FUNCTIONS, is_macro

INTERNAL_PREFIX = "ngjit_"  # of every name that an export defines for its own use

# Keywords of C and C++, and the types and object-like macros of their common headers.
_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl complex concept const const_cast consteval constexpr constinit
    continue decltype default delete do double dynamic_cast else enum errno explicit export extern
    false float for friend goto i386 if imaginary inline int linux long math_errhandling mutable
    namespace new noexcept noreturn not not_eq nullptr operator or or_eq private protected public
    register reinterpret_cast requires restrict return short signed sizeof static static_assert
    static_cast stderr stdin stdout struct switch template this thread_local throw true try
    typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile
    while xor xor_eq BUFSIZ EOF FILE I INFINITY MAXFLOAT NAN NULL
"""
# C's other functions, and those of POSIX and start-up code that could name a Python function.
_LIBRARY_NAMES = """
    _end _exit _fini _init _start abort abs access alarm aligned_alloc alloca asctime assert atexit
    atof atoi atol atoll bcmp bcopy bsearch bzero calloc clearerr clock close crypt ctime daemon
    difftime div drand48 dup exit fclose feof ferror fflush ffs fgetc fgetpos fgets fopen fork
    fpclassify fprintf fputc fputs fread free freopen fscanf fseek fsetpos ftell fwrite getc
    getchar getenv getline gets gmtime imaxabs imaxdiv index initstate isalnum isalpha isblank
    iscntrl isdigit isfinite isgraph isgreater isgreaterequal isless islessequal islessgreater
    islower isnormal isprint ispunct isspace isunordered isupper isxdigit kill labs ldiv link llabs
    lldiv localeconv localtime longjmp main malloc mblen mbstowcs mbtowc memchr memcmp memcpy
    memmove memset mktime nice offsetof open pause perror pipe printf putc putchar puts qsort raise
    rand random read realloc remove rename rewind rindex scanf seed48 select setbuf setjmp
    setlocale setstate setvbuf signal signgam sleep snprintf sprintf srand srandom sscanf std
    strcat strchr strcmp strcoll strcpy strcspn strdup strerror strftime strlen strncat strncmp
    strncpy strpbrk strrchr strspn strstr strtod strtof strtok strtol strtold strtoll strtoul
    strtoull strxfrm sync system time tmpfile tmpnam tolower toupper truncate uint ulong ungetc
    ushort valloc vfprintf vprintf vsnprintf vsprintf wait wcstombs wctomb write
"""
_RESERVED = frozenset(_KEYWORDS.split())
_RESERVED_GLOBALS = frozenset(_LIBRARY_NAMES.split()).union(
    name + suffix for name in MATH_FUNCTIONS.split() for suffix in ("", "f", "l")
)
_TYPE_OR_MACRO = re.compile(
    r"(u?int\w*|size|ssize|ptrdiff|wchar|float|double|time|clock|l*div|mode|key|id|off|dev)_t"
    r"|(U?INT[A-Z0-9]*|SIZE|M|FP|HUGE|EXIT|RAND|FLT|DBL)_[A-Z0-9_]*[A-Z0-9]"
)
_RESERVED_PREFIX = re.compile(rf"_[A-Z_]|[0-9]|{INTERNAL_PREFIX}|{INTERNAL_PREFIX.upper()}|$")


def _spelled(text: str) -> str:
    """Other scripts' letters become their code points, and punctuation separates words."""
    words = "_".join(re.findall(r"\w+", text))
    name = "".join(each if each.isascii() else f"u{ord(each):04x}" for each in words)
    return f"py_{name}" if _RESERVED_PREFIX.match(name) else name


class Scope:
    """Hands out distinct identifiers, each as near to its Python name as C allows."""

    def __init__(self, is_global: bool = False) -> None:
        self._is_global = is_global
        self._taken = set(_RESERVED | _RESERVED_GLOBALS if is_global else _RESERVED)

    def add(self, text: str) -> str:
        name = _spelled(text)
        name += "_" * (not self._is_global and is_macro(name))
        while name in self._taken or _TYPE_OR_MACRO.fullmatch(name):
            name += "_"
        self._taken.add(name)
        return name
