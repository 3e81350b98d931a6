"""The labelling loop without a screen: propose, pin, accept, undo, review and retrain."""
