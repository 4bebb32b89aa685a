"""The reference rewrites: one folder a family, one file a transform."""
