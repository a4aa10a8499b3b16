"""Each exercise's known mistakes: a title, a hint short of the answer, and the edit that makes it.

A mistake that `diagnosis` describes as well from its behavior, such as a wrong shape, needs no entry.
"""

from dataclasses import dataclass

from bplab.i18n import N_


@dataclass(frozen=True, eq=False)
class Mistake:
    title: str
    hint: str
    edits: dict[str, str]  # replacements in the text of the exercise's function in reference.py


NO_STEEPNESS = N_("the steepness a is missing")
ACTIVATED_TWICE = N_("the activation is applied twice")
FLIPPED_SIGN = N_("the sign is flipped")
NO_SUM = N_("the sum over j is missing")
NO_HIDDEN_SLOPE = N_("the hidden unit's slope is missing")
NO_OUTPUT_SLOPE = N_("the cross-entropy term is used with squared error")
EXTRA_OUTPUT_SLOPE = N_("the squared-error term is used with cross-entropy")
SUM_FOR_MEAN = N_("a sum stands in place of the mean")
PLAIN_TANH_SLOPE = N_("1 − A² is used for a·tanh(bx)")
TRANSPOSED = N_("a weight matrix is transposed")
UPHILL = N_("the step's sign is flipped")
COMPOUNDED = N_("annealing is applied to the previous rate, again and again")
AVERAGED_OUTPUTS = N_("the outputs are averaged too")

CHAIN_RULE_HINT = N_(
    "Formula 5.9 is for a = 1. Here a multiplies the net input, and the chain rule brings it out."
)
TWICE_HINT = N_("A unit's output has already been through f. Formula 5.9 takes that output as it is.")
TRANSPOSE_HINT = N_(
    "Your code fits only layers of equal size, and is wrong even there. Which index is the row?"
)
TERM_SIGN_HINT = N_("A gradient term is minus a derivative: it says how fast the error falls.")
OUTPUT_SLOPE_HINT = N_("The output's slope cancels only under cross-entropy. Under squared error it stays.")
HIDDEN_SLOPE_HINT = N_(
    "On its way back the error passes through the hidden activation too: a factor is lost."
)
UPHILL_HINT = N_("Your step makes the error larger. Formula 5.6 goes downhill.")
AVERAGED_OUTPUTS_HINT = N_(
    "The samples are averaged (formula 5.16), but the outputs of one sample are not (5.4)."
)

_THRESHOLD_ADDED = Mistake(
    N_("the threshold's sign is flipped"),
    N_("A threshold is not a bias. Look at how θ enters formula 5.3; γ enters in the same way."),
    {"- gamma)": "+ gamma)", "- theta)": "+ theta)"},
)
_FORWARD_WITHOUT_STEEPNESS = Mistake(
    N_("the steepness a is missing from the forward pass"),
    N_("Every unit here computes 1 / (1 + exp(−a·x)), where x is its weighted sum minus its threshold."),
    {"logistic(a * ": "logistic("},
)
_OUTPUT_TERM_WITHOUT_SLOPE = Mistake(NO_OUTPUT_SLOPE, OUTPUT_SLOPE_HINT, {"y_hat * (1 - y_hat) * ": ""})
_HIDDEN_TERM_MISTAKES = [
    Mistake(
        NO_SUM, N_("Only the first output counts. A hidden unit feeds them all."), {"w @ g": "w[:, 0] * g[0]"}
    ),
    Mistake(TRANSPOSED, TRANSPOSE_HINT, {"w @ g": "g @ w"}),
    Mistake(NO_HIDDEN_SLOPE, HIDDEN_SLOPE_HINT, {"a * b * (1 - b) * ": ""}),
]

SLOPE = [
    Mistake(NO_STEEPNESS, CHAIN_RULE_HINT, {"return a * A": "return A"}),
    Mistake(
        PLAIN_TANH_SLOPE,
        N_("That is the slope of plain tanh(x). Differentiate a·tanh(bx), then write it in terms of A."),
        {"a * b * (1 - (A / a) ** 2)": "1 - A**2"},
    ),
    Mistake(
        PLAIN_TANH_SLOPE,
        N_("The factor in front is right, but A is not tanh(bx): it is a times as large."),
        {"(A / a)": "A"},
    ),
    Mistake(
        ACTIVATED_TWICE,
        TWICE_HINT,
        {"A * (1 - A)": "logistic(a * A) * logistic(-a * A)", "(A / a)": "np.tanh(b * A)"},
    ),
    Mistake(N_("the two kinds are swapped"), N_("Check your comparison of kind."), {"kind ==": "kind !="}),
]

FORWARD = [
    _THRESHOLD_ADDED,
    _FORWARD_WITHOUT_STEEPNESS,
    Mistake(
        N_("brackets are missing"),
        N_("All that formula 5.3 hands to f is multiplied by a. Check your brackets."),
        {"- gamma": "+ gamma / a", "- theta": "+ theta / a"},
    ),
    Mistake(TRANSPOSED, TRANSPOSE_HINT, {"x @ v": "v @ x", "b @ w": "w @ b"}),
    Mistake(
        N_("the output has no activation"),
        N_("In formula 5.3 the output units use f too."),
        {"y_hat = logistic(a * ": "y_hat = ("},
    ),
]

MEAN_ERROR = [
    Mistake(
        N_("an (m, 1) array minus an (m,) array became (m, m)"),
        N_("NumPy broadcast the two, so every output met every target. Print the shape of the difference."),
        {".reshape(y_hat.shape)": ""},
    ),
    Mistake(N_("the factor ½ is missing"), N_("Formula 5.4 halves the sum of squares."), {" / 2": ""}),
    Mistake(SUM_FOR_MEAN, N_("Formula 5.16 averages over the m samples."), {"E_k.mean()": "E_k.sum()"}),
    Mistake(AVERAGED_OUTPUTS, AVERAGED_OUTPUTS_HINT, {"squares.sum": "squares.mean"}),
]

OUTPUT_TERM = [
    Mistake(FLIPPED_SIGN, TERM_SIGN_HINT, {"(y - y_hat)": "(y_hat - y)"}),
    Mistake(NO_STEEPNESS, CHAIN_RULE_HINT, {"a * ": ""}),
    _OUTPUT_TERM_WITHOUT_SLOPE,
    Mistake(
        ACTIVATED_TWICE, TWICE_HINT, {"y_hat * (1 - y_hat)": "logistic(a * y_hat) * logistic(-a * y_hat)"}
    ),
]

HIDDEN_TERM = [
    *_HIDDEN_TERM_MISTAKES,
    Mistake(NO_STEEPNESS, CHAIN_RULE_HINT, {"a * ": ""}),
    Mistake(ACTIVATED_TWICE, TWICE_HINT, {"b * (1 - b)": "logistic(a * b) * logistic(-a * b)"}),
]

BP_STEP = [
    Mistake(UPHILL, UPHILL_HINT, {"eta * ": "-eta * "}),
    Mistake(
        N_("the threshold update's sign is flipped"),
        N_("A threshold acts as a weight on the input −1. Compare 5.12 and 5.14 with 5.11."),
        {"-eta": "eta"},
    ),
    Mistake(
        N_("e is computed from the already updated w"),
        N_(
            "The whole gradient is taken at one point. Which w made the output that formula 5.15 starts from?"
        ),
        {"w @ g": "(w + eta * np.outer(b, g)) @ g"},
    ),
    Mistake(
        N_("the changes are returned, not the new values"),
        N_("Formula 5.5 is still to be done."),
        {"v + d": "d", "gamma + d": "d", "w + d": "d", "theta + d": "d"},
    ),
    _THRESHOLD_ADDED,
    _FORWARD_WITHOUT_STEEPNESS,
    Mistake(NO_STEEPNESS, CHAIN_RULE_HINT, {"= a * ": "= "}),
    Mistake(
        N_("the slope is taken from the net input"),
        N_("Formula 5.9 takes the unit's output: the value after the activation."),
        {"b * (1 - b)": "(x @ v - gamma) * (1 - x @ v + gamma)"},
    ),
    _OUTPUT_TERM_WITHOUT_SLOPE,
    *_HIDDEN_TERM_MISTAKES,
]

GRADIENTS = [
    Mistake(
        FLIPPED_SIGN,
        N_("dW and db are the derivatives themselves, while g and e are minus a derivative."),
        {"A2 - Y": "Y - A2"},
    ),
    Mistake(SUM_FOR_MEAN, N_("Formula 5.16 averages over the m samples; so do its gradients."), {" / m": ""}),
    Mistake(AVERAGED_OUTPUTS, AVERAGED_OUTPUTS_HINT, {"X.shape[1]": "Y.size"}),
    Mistake(NO_OUTPUT_SLOPE, OUTPUT_SLOPE_HINT, {'loss == "squared"': "False"}),
    Mistake(
        EXTRA_OUTPUT_SLOPE,
        N_("Formula 5.10 is for squared error. Work the first two factors of 5.7 for the other loss."),
        {'loss == "squared"': "True"},
    ),
    Mistake(NO_HIDDEN_SLOPE, HIDDEN_SLOPE_HINT, {" * hidden_slope(Z1)": ""}),
    Mistake(
        N_("the hidden slope is the logistic function's"),
        N_("A·(1 − A) is the slope of the output units only. Differentiate the hidden activation."),
        {"hidden_slope(Z1)": "A1 * (1 - A1)"},
    ),
    Mistake(
        N_("the hidden slope is that of plain tanh"),
        N_("1 − A² holds only for A = tanh(z). Differentiate your own hidden activation."),
        {"hidden_slope(Z1)": "(1 - A1**2)"},
    ),
    Mistake(
        N_("the slope is taken from the net input"),
        N_("In 1 − A², A is the unit's output: the value after the activation."),
        {"hidden_slope(Z1)": "(1 - Z1**2)"},
    ),
    Mistake(
        ACTIVATED_TWICE,
        N_("The derivative f′ takes the net input Z1. A1 has already been through f."),
        {"hidden_slope(Z1)": "hidden_slope(A1)"},
    ),
    Mistake(TRANSPOSED, TRANSPOSE_HINT, {"W2.T": "W2"}),
]

ANNEALED_RATES = [
    Mistake(
        COMPOUNDED,
        N_("The divisions pile up and the rate collapses. Which rate should each epoch start from?"),
        {"/ divisors": "/ divisors.cumprod()"},
    ),
    Mistake(
        COMPOUNDED,
        N_("The rate falls late, and then collapses. Never divide a divided rate."),
        {"/ divisors": "/ np.cumprod([1, *divisors[:-1]])"},
    ),
    Mistake(
        N_("epochs are counted from 1"),
        N_("The first epoch is n = 0, and it uses the full starting rate."),
        {"np.arange(epochs)": "np.arange(epochs) + 1"},
    ),
]

TRAIN_NETWORK = [
    Mistake(
        N_("batch_size is ignored"),
        N_("You step after every sample: that is standard BP."),
        {"m = X.shape[1]": "m, batch_size = X.shape[1], 1"},
    ),
    Mistake(
        N_("the gradient is averaged twice"),
        N_("Exercise 5 already returns the mean over the batch."),
        {"eta * ": "eta / X[:, batch].shape[1] * "},
    ),
    Mistake(UPHILL, UPHILL_HINT, {"- eta": "+ eta"}),
    Mistake(
        N_("the bias update's sign is flipped"),
        N_("A bias is a weight on the input +1, so it moves against its gradient as every weight does."),
        {"eta * db": "-eta * db"},
    ),
    Mistake(
        N_("batch_size is ignored"),
        N_("You step once an epoch on all the samples: that is accumulated BP."),
        {"m = X": "batch_size = m = X"},
    ),
    Mistake(
        N_("the last, short batch is dropped"),
        N_("The samples left over at the end earn a step too."),
        {"range(0, m,": "range(0, m - m % batch_size,"},
    ),
    Mistake(
        EXTRA_OUTPUT_SLOPE, N_("This exercise trains on the cross-entropy."), {'"cross-entropy"': '"squared"'}
    ),
]
