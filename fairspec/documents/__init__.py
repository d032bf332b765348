"""One model of a document, which every page is built from, and its renderers for text, Markdown and HTML."""
