"""One small adapter for each SVM implementation, and which of them can run here."""
