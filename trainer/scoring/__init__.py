"""How well a model does: metrics, evaluation and the paper's study."""
