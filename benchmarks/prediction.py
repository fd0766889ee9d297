"""One prediction, beside LibSVM, onnxruntime and scikit-learn on the same model.

Run it with OMP_NUM_THREADS=1, or LibSVM loses time to starting threads.
"""

import timeit
from functools import partial

import numpy as np
import onnxruntime
from libsvm import svm, svmutil
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier

from rigside.judges.strike.model import SHIPPED
from rigside.training.examples import from_simulation
from rigside.training.fitting import tuned_votes
from rigside_models import modelfile
from rigside_models.votes_predictor import pair_decisions
from rigside_sim.target.blows import Workout
from rigside_sim.target.firmware import Target


def onnx_session(estimator, samples, **options):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    model = to_onnx(estimator, samples[:1], options=options or None).SerializeToString()
    session = onnxruntime.InferenceSession(model, settings)
    return lambda row: session.run(["label"], {"X": row})


def compare(title, contenders):
    """Each contender is a function and its inputs, already in the form that it likes best."""
    print(title)
    times = {}
    for name, (predict, inputs) in contenders.items():
        turns = timeit.repeat(partial(lambda f, each: [*map(f, each)], predict, inputs), number=1, repeat=7)
        times[name] = min(turns) / len(inputs) * 1e6
    fastest_peer = min(us for name, us in times.items() if not name.startswith("rigside"))
    for name, us in times.items():
        print(
            f"  {name:36}{us:8.1f} µs"
            + (f"{fastest_peer / us:6.1f} times as fast" if name.startswith("rigside") else "")
        )


def paper(examples):
    features, zones = examples.features("strike", "paper"), examples.zones
    votes = tuned_votes(features, zones).fit(features, zones)
    arrays = list(votes.predictor_.arrays().values())[:6]
    standard = (features - arrays[0]) / arrays[1]
    machine = svmutil.svm_train(zones, standard.astype(float), f"-q -c {votes.C} -g 1")
    nodes = [svm.gen_svm_nodearray(row.astype(float))[0] for row in standard]
    onnx = onnx_session(votes.svc_, standard, zipmap=False)
    theirs = votes.svc_.decision_function(standard)
    assert np.allclose([pair_decisions(row, *arrays) for row in features], theirs, atol=0.1, rtol=0.01)
    compare(
        f"The paper's SVM: {len(features)} strikes, {len(votes.svc_.support_)} support vectors",
        {
            "rigside, the 36 machines": (lambda row: pair_decisions(row, *arrays), features),
            "rigside, with the weighted votes": (votes.predictor_.probabilities, features),
            "LibSVM": (partial(svm.libsvm.svm_predict, machine), nodes),
            "onnxruntime": (onnx, standard[:, None]),
            "scikit-learn": (votes.svc_.predict, standard[:200, None]),
        },
    )


def shipped(examples):
    network = modelfile.loads(SHIPPED.read_bytes())[1]["strike"]
    features = examples.features("strike", "strike-energy")
    standard = (features - network.mean) / network.scale
    twin = MLPClassifier(tuple(network.widths[:-1])).partial_fit(
        standard, examples.zones, classes=range(1, 10)
    )
    weights = network.weights
    for index, (fan_in, width) in enumerate(each.shape for each in twin.coefs_):
        layer, weights = np.split(weights, [(fan_in + 1) * width])
        layer = layer.reshape(width, -1)
        twin.coefs_[index], twin.intercepts_[index] = layer[:, :-1].T.copy(), layer[:, -1].copy()
    assert np.allclose(
        [network.probabilities(row) for row in features], twin.predict_proba(standard), atol=1e-3
    )
    compare(
        f"The shipped network: {len(network.weights)} weights",
        {
            "rigside": (network.probabilities, features),
            "onnxruntime": (onnx_session(twin, standard, zipmap=False), standard[:, None]),
            "scikit-learn": (twin.predict_proba, standard[:200, None]),
        },
    )


if __name__ == "__main__":
    for seconds in 56, 540:
        session = from_simulation(Target(seconds, 200, workout=Workout(pause_s=0.6), frames_per_packet=100))
        paper(session)
    shipped(session)
