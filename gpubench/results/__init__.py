"""Analysis of the results: functions of a DataFrame."""
