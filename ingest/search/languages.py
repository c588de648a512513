"""Each language's function and question words, and which language a text is in.

Negations are not listed: "not void" is not "void".
"""

import re
from collections import Counter

ENGLISH = "english"

# Languages that share the Latin script, under the names of their Snowball stemmers.
_LATIN = {
    ENGLISH: """a about also am an and any are as at be been being but by can could did do does
        doing for from had has have having he her here hers him his how i if in into is it its
        many me might much my of on onto or our shall she should so some such than that the their
        them then there these they this those to was we were what when where whether which while
        who whom whose why will with would you your""",
    "czech": "a ale byl byla do jak jaký je jsou k kde kdo kdy kolik který na pro proč se v že",
    "danish": """af at blev de den der det en er et for fra har hvad hvem hvilken hvor hvorfor
        hvornår i med og på som til""",
    "dutch": """aan dat de die door een en het hoe hoeveel in is met op te van voor waar waarom
        wanneer wat welke werd wie wordt zijn""",
    "finnish": "että ja joka kuin kuinka kuka kun miksi mikä milloin missä mitä oli on ovat se tai",
    "french": """à au aux avec ce ces cette combien dans de des du elle en est et il la le les où
        par pour pourquoi quand que quel quelle quelles quels qui quoi sont sur un une""",
    "german": """als am an auch auf aus bei das dass dem den der des die durch ein eine einem einen
        einer eines er es für haben hat hatte im in ist mit nach oder sich sie sind über und viele
        vom von wann war waren warum was welche welchem welchen welcher welches wem wen wer werden
        wie wird wo wofür wurde wurden zu zum zur""",
    "hungarian": "a az egy és hogy hogyan hol is ki meg melyik mi mikor miért vagy van volt",
    "indonesian": "adalah apa berapa dalam dan dari dengan di ini itu kapan ke siapa untuk yang",
    "italian": """a al che chi come con cosa da dei del della di dove e è gli i il in la le nel per
        perché qual quale quando quanti si sono un una""",
    "norwegian": """at av ble de den det en er et for fra har hva hvem hvilken hvor hvorfor i med
        når og på som til å""",
    "polish": "co czy dla do gdzie i ile jak jaki jest kiedy kto który na od oraz się są to w z że",
    "portuguese": """a ao as com como da das de do dos e é em foi na no o onde os para por qual
        quando quantos que quem são se um uma""",
    "romanian": "a au care când ce cine cu cum de din este în la o pe pentru să și sunt un unde",
    "spanish": """a al como cómo con cuál cuáles cuándo cuántas cuántos de del dónde el en es fue la
        las los para por que qué quién se son su un una y""",
    "swedish": "att av de den det en ett för från har hur i med när och på som till vad var vem är",
    "turkish": "bir bu da de hangi için ile kaç kim mi nasıl ne nedir nerede olan olarak ve veya",
}
# These cannot be mistaken for words of the Latin script, so they apply to every text.
_OTHER_SCRIPTS = """
    а бы был была были было в во где для до же за зачем и из или к как какая какие каким каких
    какого какое какой каком какую каков какова когда кого кто ли на о об он она они от по почему
    при с сколько со у чего чем что это
    أن أو أي أين إلى التي الذي الذين على عن في كان كانت كم كيف لماذا ما ماذا متى مع من هذا هذه هل
    هو هي
    的 了 是 吗 呢 什 么 麼 什么 什麼 哪 哪些 哪个 谁 誰 多少 の は を が に か
"""
_SAMPLES, _SAMPLE_CHARACTERS = 50, 2_000


def function_words(language: str) -> list[str]:
    return [*_LATIN[language].split(), *_OTHER_SCRIPTS.split()]


def detect(text: str) -> str:
    """The language of the text's Latin-script words: English, unless another clearly leads."""
    step = max(_SAMPLE_CHARACTERS, len(text) // _SAMPLES)
    sample = " ".join(text[i : i + _SAMPLE_CHARACTERS] for i in range(0, len(text), step))
    counts = Counter(re.findall(r"\b[a-zß-ɏ]{2,}\b", sample.lower()))
    uses = {name: sum(counts[word] for word in words.split()) for name, words in _LATIN.items()}
    leader = max(uses, key=uses.__getitem__)
    return leader if uses[leader] >= max(2, counts.total() / 20) else ENGLISH
