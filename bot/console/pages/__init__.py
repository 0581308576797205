"""A module for each part of the console. Each registers its pages with `@page`."""
