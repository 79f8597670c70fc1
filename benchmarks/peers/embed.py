"""Train gensim or fastText on tokenised text, save the vectors, and print the seconds spent in training."""

import json
import sys
import time

EPOCHS = 5


def train_gensim(text: str, output: str, model: str, dim: int, threads: int) -> float:
    from gensim.models import Word2Vec

    # Skip-gram is both better and faster at 1e-4 than at the default 1e-3.
    settings = {"sg": 1, "sample": 1e-4} if model == "skipgram" else {}
    word2vec = Word2Vec(vector_size=dim, workers=threads, epochs=EPOCHS, **settings)
    word2vec.build_vocab(corpus_file=text)
    start = time.perf_counter()
    word2vec.train(corpus_file=text, total_words=word2vec.corpus_total_words, epochs=EPOCHS)
    seconds = time.perf_counter() - start
    word2vec.wv.save_word2vec_format(output, binary=True)
    return seconds


def train_fasttext(text: str, output: str, model: str, dim: int, threads: int) -> float:
    import fasttext

    start = time.perf_counter()
    trained = fasttext.train_unsupervised(text, model=model, dim=dim, thread=threads, epoch=EPOCHS, verbose=0)
    seconds = time.perf_counter() - start
    words = trained.get_words()
    with open(output, "wb") as file:  # noqa: PTH123
        file.write(f"{len(words)} {dim}\n".encode())
        file.writelines(word.encode() + b" " + trained.get_word_vector(word).tobytes() for word in words)
    return seconds


if __name__ == "__main__":
    peer, model, text, output, dim, threads = sys.argv[1:]
    train = {"gensim": train_gensim, "fasttext": train_fasttext}[peer]
    print(json.dumps({"training_seconds": train(text, output, model, int(dim), int(threads))}))
