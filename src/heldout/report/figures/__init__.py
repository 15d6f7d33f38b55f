"""The figures, each as SVG and PNG. Only this package imports matplotlib."""
