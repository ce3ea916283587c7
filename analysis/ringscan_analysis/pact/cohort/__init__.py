"""From a spreadsheet of subjects to validated classifiers and a report."""
