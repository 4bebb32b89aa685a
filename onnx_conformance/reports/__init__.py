"""Results as pages: HTML to explore, Markdown for a pull request."""

from onnx_conformance.reports.columns import Column, read_columns
from onnx_conformance.reports.markdown import markdown_report
from onnx_conformance.reports.page import html_report

__all__ = ["Column", "html_report", "markdown_report", "read_columns"]
