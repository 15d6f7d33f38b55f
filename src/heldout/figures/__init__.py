"""Figures as functions of plain values, each drawn as SVG and PNG."""
