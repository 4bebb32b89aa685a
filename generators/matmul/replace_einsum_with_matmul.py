"""Einsums that are a matrix product, and ones that only look like it. All axes are equally long."""

from onnx_conformance.cases import (
    FLOAT32,
    INTEGERS,
    Case,
    ModelSource,
    Sketch,
    model,
    none_of,
    pattern,
)

from .._shared.lapses import lapsing_in

REPLACED = none_of("Einsum")
_LABELS = "ijkbhqz"


def einsum(equation: str, *shapes: str, dtype: str = "float") -> ModelSource:
    terms = equation.replace("...", "..").replace(" ", "").partition("->")[0].split(",")
    shapes = shapes or tuple(",".join("3" * len(term)) for term in terms)
    names = "xzu"[: len(terms)]
    inputs = ", ".join(f"{dtype}[{it}] {name}" for it, name in zip(shapes, names, strict=True))
    return model(f'({inputs}) => (y) {{ y = Einsum<equation="{equation}">({", ".join(names)}) }}')


CASES = [
    # A symbolic summed axis may be 1 in one factor, which only Einsum broadcasts.
    Case("stacks", einsum("bhij,bhjd->bhid"), REPLACED, lapses_in=["symbolic_dimensions"]),
    Case("matrices", einsum("ij,jk->ik", "2,3", "3,4"), REPLACED),
    Case("spaces", einsum("i j, j k -> i k"), REPLACED),
    Case("ellipsis", einsum("...ij,...jk->...ik"), REPLACED),
    Case("stack_times_matrix", einsum("bij,jk->bik"), REPLACED),
    Case("matrix_times_vector", einsum("ij,j->i"), REPLACED),
    Case("factors_in_reverse", einsum("bjk,bij->bik"), REPLACED),
    Case("implicit_result", einsum("ij,jk"), REPLACED),
    Case("implicit_result_is_transposed", einsum("kj,ji"), REPLACED),
    Case("first_factor_is_transposed", einsum("ji,jk->ik"), REPLACED),
    Case("second_factor_is_transposed", einsum("ij,kj->ik"), REPLACED),
    Case("result_is_transposed", einsum("ij,jk->ki"), REPLACED),
    Case("integers", einsum("ij,jk->ik", dtype="int64"), REPLACED),
    Case("labels_differ_only_in_case", einsum("iI,Ik->ik"), REPLACED),
    Case("transposed_integers", einsum("ij,kj->ik", dtype="int32")),
    Case("attention_scores", einsum("bhid,bhjd->bhij")),
    Case("stacked_result_is_transposed", einsum("bhij,bhjd->bhdi")),
    Case("transposed_attention_scores", einsum("bhid,bhjd->bhji")),
    Case("batch_axes_are_swapped_in_a_factor", einsum("bhij,hbjd->bhid")),
    Case("batch_axes_are_swapped_in_the_result", einsum("bhij,bhjd->hbid")),
    Case("batch_axis_is_summed", einsum("bij,bjk->ik")),
    Case("implicit_result_sums_the_batch", einsum("bij,bjk")),
    Case("batch_axes_are_unrelated", einsum("aij,bjk->abik")),
    Case("nothing_is_summed", einsum("ij,jk->ijk")),
    Case("elementwise_product", einsum("ij,ij->ij")),
    Case("product_with_a_transpose", einsum("ij,ji->ij")),
    Case("diagonal_of_the_product", einsum("ij,ji->i")),
    Case("diagonal_of_a_factor", einsum("ij,jj->ij")),
    Case("diagonal_of_the_first_factor", einsum("ii,ik->ik")),
    Case("factors_are_summed_apart", einsum("ij,lk->ik")),
    Case("summed_axis_broadcasts", einsum("ij,jk->ik", "3,1", "3,3")),
    Case(
        "bfloat16",
        model(
            """(float[3,3] x) => (y) {
                h = Cast<to=16>(x)  p = Einsum<equation="ij,jk->ik">(h, h)  y = Cast<to=1>(p)
            }""",
            opset=28,
        ),
    ),
    Case("three_factors", einsum("ij,jk,kl->il")),
    Case("one_factor", einsum("ij->ji")),
]
CASES = lapsing_in(
    "symbolic_dimensions", CASES, "ellipsis", "stack_times_matrix", "first_factor_is_transposed"
)


@pattern(since=12)
def draw(g: Sketch) -> None:
    x = g.source(dtypes=(*FLOAT32 * 3, "float64", *INTEGERS))
    *left, column = g.permutation(_LABELS)[: x.rank + 1]
    sizes = dict(zip(left, x.shape, strict=True)) | {column: g.size()}
    batch = left[:-2]
    right = [*batch[g.pick((0, 0, 1, 2)) :], left[-1], column]
    result = [*left[:-1], column]
    if g.rarely(3):
        right = g.permutation(right)
    if g.rarely(4):
        result = g.permutation(result) if g.flag() else g.subset([*left, column], at_least=1)

    terms = ["".join(it) for it in (left, right, result)]
    if batch and all(term.startswith("".join(batch)) for term in terms) and g.flag():
        terms = ["..." + term[len(batch) :] for term in terms]
    shape = [sizes[label] for label in right]
    other = g.weights(shape, x.dtype) if g.flag() else g.input(shape, x.dtype)
    factors = [(terms[0], x), (terms[1], other)]
    (first, a), (second, b) = g.permutation(factors)
    ending = "" if g.rarely(6) else f"->{terms[2]}"
    g.op("Einsum", a, b, equation=f"{first},{second}{ending}")
