import einops
import numpy as np
import pytest
from einops import array_api, pack, rearrange, reduce, repeat, unpack
from oracle import check

from ngjit import UnsupportedError, ngjit

IMAGES = np.random.default_rng(0).random((2, 4, 6, 3))


def test_every_operation_compiles_with_no_host_call():
    def patches(x):
        tokens = rearrange(x, "b (h p) (w q) c -> b (h w) (p q c)", p=2, q=2)
        pooled = reduce(x, "b (h 2) (w 2) c -> b h w c", "max")
        mean = einops.reduce(tokens, "b n d -> b d", "mean")
        packed, shapes = pack([mean, tokens], "b * d")
        return (
            einops.einsum(packed, packed, "b i d, b j d -> b i j"),
            repeat(pooled, "b h w c -> b (h 2) w c copy", copy=2),
            unpack(2 * packed, shapes, "b * d"),
            rearrange([x, -x], "sign b h w c -> b h (sign w) c"),
            einops.parse_shape(x, "b _ w _"),
            array_api.rearrange(x + 1, "b h w c -> b c (h w)"),
        )

    assert not check(patches, IMAGES, rtol=1e-14).explain(IMAGES).host_calls


def test_a_write_through_a_rearranged_view_reaches_the_argument():
    def clear_first_channel(x):
        rearrange(x, "b h w c -> c b h w")[0] = 0

    check(clear_first_channel, IMAGES)


def test_a_bad_pattern_raises_the_error_of_einops():
    with pytest.raises(einops.EinopsError):
        ngjit(lambda x: rearrange(x, "b (h 5) w c -> b h w c 5"))(IMAGES)


def test_reports_and_errors_name_the_users_line_and_not_one_of_einops():
    kernels = ngjit(lambda x: reduce(x, "b h w c -> c", "mean")).explain(IMAGES).kernels
    assert {line.file for kernel in kernels for line in kernel.lines} == {__file__}
    with pytest.raises(UnsupportedError) as caught:
        ngjit(lambda x: rearrange(x, "b (h p) w c -> b h p w c", p=int(x.max()) + 2))(IMAGES)
    assert caught.value.where.file == __file__
