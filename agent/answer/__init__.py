"""The nodes that answer a question: the model decides, or the documents are quoted."""
