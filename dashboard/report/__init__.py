"""One self-contained HTML file that reads like a short paper and works offline."""
