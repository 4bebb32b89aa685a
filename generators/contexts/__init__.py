"""The surroundings in which every case must stay sound."""

from functools import partial

from onnx_conformance.cases.context import Context

from ..variations import VARIATIONS
from . import constants, interface, nesting, readers
from ._editing import PLACES

CONTEXTS = [
    *(
        Context(name.format(place), partial(edit, place=place), expectation_stands=False)
        for name, edit in (
            ("{}_intermediate_is_output", readers.expose_intermediate),
            ("{}_intermediate_has_second_reader", readers.read_intermediate),
            ("{}_intermediate_is_captured", readers.capture_intermediate),
            ("{}_constant_at_run_time", constants.feed_at_run_time),
        )
        for place in PLACES
    ),
    Context("shared_constants", readers.share_constants, expectation_stands=True),
    Context("twice_on_one_input", readers.repeat_with_other_constants, expectation_stands=False),
    Context("constant_nodes", constants.as_nodes, expectation_stands=True),
    Context("constant_literals", constants.as_literals, expectation_stands=True),
    Context("initializers", constants.as_initializers, expectation_stands=True),
    Context("initializers_as_inputs", constants.list_as_inputs, expectation_stands=True),
    Context("no_raw_data", constants.in_typed_fields, expectation_stands=True),
    Context("if_body", nesting.in_if_body, expectation_stands=True),
    Context("loop_body", nesting.in_loop_body, expectation_stands=True),
    Context("local_function", nesting.in_function, expectation_stands=False),
    Context("symbolic_dimensions", interface.name_dimensions, expectation_stands=True),
    Context("anonymous_dimensions", interface.blank_dimensions, expectation_stands=False),
    Context("no_value_info", interface.drop_value_info, expectation_stands=True),
    Context("named_nodes", interface.name_nodes, expectation_stands=True),
    Context("unnamed_nodes", interface.blank_node_names, expectation_stands=True),
    Context("unused_input", interface.add_unused_input, expectation_stands=True),
    Context("output_through_identity", interface.pass_through_identity, expectation_stands=True),
    Context("between_other_nodes", interface.surround, expectation_stands=True),
    Context("some_initializers_as_inputs", constants.list_one_as_input, expectation_stands=False),
    # They came after the first release, and a new expectation would fail a user's `--require`.
    *(
        Context(name, VARIATIONS[name].edit, expectation_stands=False)
        for name in (
            "default_written",
            "default_left_out",
            "implied_written",
            "empty_input",
            "shared_operands",
            "in_and_outside_branch",
            "strict_reader",
            "near_twins",
            "input_left_out",
        )
    ),
]
