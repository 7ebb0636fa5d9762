"""From the chapters' sources to paired notebooks, a course folder and the static site."""
