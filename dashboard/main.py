"""What ``panel serve dashboard`` runs for each visitor. Its globals are wiped when one leaves."""

from dashboard.page import serve_page

serve_page()
