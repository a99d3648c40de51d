"""Results for people: the terminal summary, findings in words, figures and the HTML page."""
