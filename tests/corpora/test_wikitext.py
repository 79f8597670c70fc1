import random

import pytest

from wordemb.corpora.wikitext import MAX_NESTING, strip_markup


def strip(text, *hidden_namespaces):
    [prose] = strip_markup([text], hidden_namespaces)
    return prose


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("'''Bold''', ''italic'' and '''''both''''' aren't lost.", "Bold, italic and both aren't lost."),
        ("The ''Titanic'''s bow and '''Smith''''s hat.", "The Titanic's bow and Smith's hat."),
        ("Dans l'''Express'' hier.", "Dans l'Express hier."),
        ("[[Cat]]s, [[dog|hounds]], [[mice|]] and [[:Category:Pets]].", "Cats, hounds, mice and Category:Pets."),
        ("[[CSI: Miami]], [[Node.js]] and [[wikt:word|word]].", "CSI: Miami, Node.js and word."),
        ("See [https://example.org/a?b=c the [[web]] site][//example.org].", "See the web site."),
        ("At https://example.org/a, he [sic] said [[[so]]].", "At, he [sic] said [so]."),
        ("H<sub>2</sub>O<br/>is <span style='a'>wet</span>; x < y > z.", "H2O is wet; x < y > z."),
        ("a&nbsp;b &amp; &#233;&#x20AC; &lt;ref&gt; R&D &notation;", "a b & é€ <ref> R&D &notation;"),
        ("Type <nowiki>{{a}}, [[b]] or <!--</nowiki> here.", "Type {{a}}, [[b]] or <!-- here."),
        ("* One\n** Two\n# Three\n: Four\n----\n\n\nFive", "One\nTwo\nThree\nFour\nFive"),
        ("Use f() or .NET . . . later.", "Use f() or .NET. . . later."),
        ("-{zh-hans:计算机;zh-hant:電腦}-和-{字}-", "计算机和字"),
    ],
)
def test_keeps_visible_text(text, prose):
    assert strip(text) == prose


@pytest.mark.parametrize(
    "markup",
    [
        "{{Infobox|a={{b|[[c|d]]}}\n|e=\n{|\n|f\n|}\n|}}",
        "{{{parameter|default}}}",
        "{| class=x\n|-\n| cell\nmore\n{|\n| inner\n|}\nrest {{a\n|}} end\n|}",
        ":{|\nindented\n|}",
        "{{table start}}\n|-\n! head\n| cell\n|}",
        "<table><tr><td><table><td>a</td></table>b</td></tr></table>",
        '<ref name="a/b">{{cite|unclosed</ref><ref name=a /><REF>b</REF ><references/>',
        "<math>\\frac{{a}}{b}} [[</math>",
        "<gallery>\nA.jpg|caption\n</gallery>",
        "<!-- a {{\n<ref> -->",
        "== Heading ==\n=== [[Other]] === <!-- note -->",
        "__NOTOC__ __БЕЗ_ОГЛАВЛЕНИЯ__ {{DEFAULTSORT:A}}",
        "[[File:A.jpg|thumb|A [[b|c]] and [http://example.org d]]]",
        "[[ image : A|b]] [[category:B|key]]",
        "[[Картинка:А.JPG|мини|надпис]]",
        "[[de:Katze]] [[zh-min-nan:Niau]] [[simple:Cat]]",
    ],
)
def test_drops(markup):
    assert strip(f"Before.\n{markup}\nAfter.") == "Before.\nAfter."


def test_hides_the_wikis_own_namespaces_in_any_case():
    text = "Текст[[категория:Котки]][[Thể_loại:Mèo]]."
    assert strip(text, "Категория", "Thể loại", "") == "Текст."


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        ("{{convert|1,300|mi|km|0|abbr=on}}", "1,300 mi"),
        ("{{Convert|5|to|7|C|1}}", "5 to 7 °C"),
        ("{{cvt|6|ft|2|in|cm}}", "6 ft 2 in"),
        ("{{convert|87|e6acre}}", "87 million acres"),
        ("{{lang|fr|''[[Le Monde|le monde]]''|italic=no}}", "le monde"),
        ("{{lang-ru|Москва|Moskva}}", "Москва"),
        ("{{nowrap|1=E = {{small|mc}}{{citation needed}}}}", "E = mc"),
        ("[[Target|{{lang|de|Haus}}]] [[{{lang|de|Haus}}|house]]", "Haus house"),
        ("{{nihongo||東京|Tōkyō}}", "東京"),
        ("{{frac|2}} {{frac|1|3|4}}", "1/2 1 3/4"),
        ("{{As_of|2010|05}}", "as of May 2010"),
        ("{{birth date|df=y|1879|3|14}}", "14 March 1879"),
        ("{{formatnum:3003}} {{unité|5|km}}", "3003 5 km"),
        ("''Jaws''{{'s}} 1{{ndash}}2", "Jaws's 1–2"),
        ("{{convert}}{{lang|fr}}{{transl}}{{frac}}{{ill}}{{language box|a|b}}it", "it"),
    ],
)
def test_inline_templates_leave_no_hole(call, shown):
    assert strip(f"Say {call} now.") == f"Say {shown} now."


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("Paris ({{a}}; {{b}}) is big.", "Paris is big."),
        ("Ada ({{a}}; born 1815, {{b}}) wrote.", "Ada (born 1815) wrote."),
        ("One {{a}}, {{b}}, two ''{{c}}''.", "One, two."),
        ("東京（{{a}}、{{b}}）は", "東京は"),
        ("{{a}}, then.\n* {{b}}.\n{{c}} ", "then."),
        ("{{a}}", ""),
    ],
)
def test_tidies_what_is_left(text, prose):
    assert strip(text) == prose


@pytest.mark.parametrize("stray", ["{{", "}}", "[[", "]]", "{|", "|}", "<ref>", "</ref>", "<nowiki>", "<!-- note"])
@pytest.mark.parametrize("times", [1, 3 * MAX_NESTING])
def test_unbalanced_markup_does_not_swallow_the_rest(stray, times):
    text = "Before.\n" + f"{stray}\n" * times + "After{{a}} [[b|this]]<ref>c</ref>."
    assert strip(text) == "Before.\nAfter this."


def test_nesting_up_to_and_far_past_the_limit():
    assert strip("a " + "{{b|" * MAX_NESTING + "}}" * MAX_NESTING + " c") == "a c"
    assert strip("{{nowrap|" * MAX_NESTING + "a" + "}}" * MAX_NESTING) == "a"
    for opening, closing in [("{{", "}}"), ("[[ ", "]]"), ("<ref>", "</ref>")]:
        assert strip("a " + opening * 50_000 + closing * 50_000 + " c") == "a c"


def test_random_markup_is_stripped_alike_alone_and_in_a_batch():
    parts = [*"{}[]|<>'=:&\n é語\x01\x02\x03", "{{", "}}", "[[", "]]", "{{nowrap|", "{{convert|1|", "[[File:", "\n{|"]
    parts += ["\n|}", "<ref>", "</ref>", "<!--", "-->", "<nowiki>", "</nowiki>", "&#xD800;", "&#2;", "&#9999999;"]
    generator = random.Random(0)
    texts = ["".join(generator.choices(parts, k=generator.randrange(40))) for _ in range(3000)]
    stripped = strip_markup(texts)
    assert not set("".join(stripped)) & set("\x01\x02\x03\x04")
    assert stripped[::100] == [strip(text) for text in texts[::100]]
