"""The terms that any report may use. It defines each where it first appears."""

TERMS = {
    "seed": "The number that decides a run’s random choices, such as the model’s starting weights. Repeating "
    "a run under several seeds shows how much of a result is luck.",
    "token": "A word or a symbol: the unit that a model reads.",
    "language model": "A network that learns to predict each next token of a text.",
    "training step": "One small adjustment of the model to a batch of examples.",
    "control": "A comparison whose outcome is known beforehand, such as a model before training. If it comes "
    "out otherwise, the method is at fault.",
    "finished": "Said of a run whose validation loss had stopped falling, or that got every answer right.",
    "commonest target": "A baseline that always gives the answer that was most frequent in training.",
    "switch": "A number on some rules of a grammar. Where it is true, those rules have their order reversed.",
    "baseline": "A simple method, such as counting words. What it scores is no evidence of deeper learning.",
    "contrast": "A comparison of two groups or conditions that the study’s author asked for.",
    "p": "How often luck alone would give a result this extreme. Below 0.05 it is called significant. It is "
    "corrected here for the number of tests, unless it is called raw.",
    "interval": "The range of true gaps that the seeds are compatible with. A 95% interval is made so as to "
    "hold the true gap in 95 studies of 100.",
    "90% interval": "The interval of a test of equivalence. That test rules out a gap beyond each end of the "
    "margin in turn, with a risk of 5% each time, so it is as strict as the tests that have 95% intervals.",
    "margin": "The largest gap that counts as no difference. Failing to find a gap does not show that there "
    "is none, so a test of equivalence asks whether the gap is surely inside the margin.",
    "minimal pair": "A good sentence and a bad one that differ only a little, such as “the dog runs” and "
    "“the dog run”. A model gets it right if it finds the good one more probable.",
    "probe": "A simple classifier that tests what can be read from the vectors inside a model.",
    "embedding": "The vector, or list of numbers, that a model learns for a token.",
    "n-gram model": "A baseline that predicts each token from counts of what followed the few tokens before "
    "it. Where rows have a label, it adds up a weight for each short run of tokens in the source.",
    "validation": "Rows that are set aside to follow training, and to choose among models. Test rows are set "
    "aside for the final score.",
    "unseen": "Said of a test row that is not among the training rows, so that memory cannot answer it. The "
    "others are seen.",
    "held-out": "Said of a kind of row that was kept out of training on purpose, to test whether the model "
    "generalises to it.",
    "lookup": "A baseline that only remembers the training rows, and guesses where a row is new.",
    "ideal learner": "An imagined learner that knows the true probability of every sentence. No model can "
    "have a lower loss, other than by luck.",
    "excess loss": "How far a loss is above the ideal learner’s on the same rows. It is what is left "
    "to learn.",
    "surprisal": "How unexpected a token was, in bits. A token with a probability of one half costs one bit, "
    "and each further halving one more.",
    "condition": "One combination of corpus, model and settings. Its runs differ only in their seed.",
    "entropy": "How unpredictable a language is. It is the loss that even the ideal learner has.",
    "nats": "The unit of loss. A token with a probability of 0.37 costs one nat, and a certain one none.",
    "slope": "How much a score changes for each step along some number, such as the size of the corpus.",
    "pretraining": "A first stage of training, on another corpus, from whose weights a run then starts.",
    "parameters": "The numbers in a model that training can change. Their count is the model’s size.",
    "ceiling": "A score so near to perfect, 0.99 or more, that nothing can be much better.",
    "best model": "A run’s model at the moment when it did best on the validation rows.",
    "loss": "How surprised a model is by the right token, on average. Lower is better.",
    "perplexity": "Among how many tokens a model is, in effect, choosing at each place. Lower is better.",
    "dropout": "Switching off a random part of the network, usually only in training.",
    "epoch": "One pass through all the training rows.",
    "principal component": "A direction in which some vectors differ most. Two of them give a flat map.",
    "Holm’s method": "A correction for making several tests, which keeps the risk of any false alarm at 5%.",
    "sign-flip": "A test for two scores from each seed. If they did not differ, each seed’s gap would as "
    "likely have had the other sign, so the observed mean is compared with all those that flipping gives.",
    "cluster": "A stretch of training in which one curve stays above another. A cluster test asks whether "
    "the largest is larger than luck would give.",
    "Fisher's method": "A way to join the p-values of independent runs into one.",
    "fragile": "Said of a test of equivalence whose seeds are so alike or so lopsided that a few unusual "
    "ones could overturn it.",
}
