"""Ways to vary any model: other spellings of its nodes, and other company for its pattern.

A variation yields one edit for each place where it applies, with a label that says what the place
is. Contexts, the families `spellings` and `company`, and the hunt's mutations all come from here.
"""

from . import company, numbers, opsets, spellings
from ._variants import Variant, Variation

__all__ = ["COMPANY", "SPELLINGS", "VARIATIONS", "Variant", "Variation"]

SPELLINGS = (
    *(
        Variation(name, edits, is_spelling=True)
        for name, edits in {
            "default_written": spellings.write_defaults,
            "default_left_out": spellings.leave_out_defaults,
            "implied_written": spellings.write_implied,
            "empty_input": spellings.name_absent_inputs,
            "empty_output": spellings.name_absent_outputs,
            "other_form": spellings.use_other_forms,
        }.items()
    ),
    Variation("other_opset", opsets.change_opset, combines=False, is_spelling=True),
)
COMPANY = (
    Variation("near_twin", company.add_near_twin, combines=False),
    Variation("near_twins", company.add_near_twins, combines=False),
    Variation("shared_operands", company.share_operands, combines=False),
    Variation("in_series", company.repeat_in_series, combines=False),
    Variation("in_and_outside_branch", company.repeat_in_branches, combines=False),
    Variation("strict_reader", company.add_strict_readers, combines=False),
    Variation("raised_rank", numbers.raise_ranks, combines=False),
    Variation("input_left_out", spellings.leave_out_inputs),
    Variation("sign", numbers.change_signs),
    Variation("element_type", numbers.change_element_type, combines=False),
)
VARIATIONS = {it.name: it for it in (*SPELLINGS, *COMPANY)}
