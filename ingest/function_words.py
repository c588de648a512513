"""Words that carry grammar, not subject matter.

A text's language is never guessed, so the lists apply together. They leave out negations, and
words that mean something in English ("die", "war", "son", "pour").
"""

_ENGLISH = """
    a about also am an and any are as at be been being but by can could did do does doing for
    from had has have having he her here hers him his how i if in into is it its many me might
    much my of on onto or our shall she should so some such than that the their them then there
    these they this those to was we were what when where whether which while who whom whose why
    will with would you your
"""
_GERMAN = """
    als auch auf aus bei das dass dem der des durch ein eine einem einen einer eines für haben
    hatte im ist nach oder sich sie sind über und viele vom von wann waren warum welche welchem
    welchen welcher welches wem wen wer werden wie wird wo wofür wurde wurden zu zum zur
"""
_FRENCH = """
    au aux avec ce ces cette combien dans de du elle en est et il la le les où pourquoi quand que
    quel quelle quelles quels qui quoi sont sur un une
"""
_SPANISH_PORTUGUESE_ITALIAN = """
    che como cual cuales cuando cuantas cuantos da del della di donde el es fue gli las los onde
    para perché por qual quale quando quem quien se uma una
"""
_RUSSIAN = """
    а бы был была были было в во где для до же за зачем и из или к как какая какие каким каких
    какого какое какой каком какую каков какова когда кого кто ли на о об он она они от по почему
    при с сколько со у чего чем что это
"""
_ARABIC = """
    أن أو أي أين إلى التي الذي الذين على عن في كان كانت كم كيف لماذا ما ماذا متى مع من هذا هذه هل
    هو هي
"""
_CHINESE_JAPANESE = "的 了 是 吗 呢 什 么 麼 什么 什麼 哪 哪些 哪个 谁 誰 多少 の は を が に か"

FUNCTION_WORDS = " ".join(
    (_ENGLISH, _GERMAN, _FRENCH, _SPANISH_PORTUGUESE_ITALIAN, _RUSSIAN, _ARABIC, _CHINESE_JAPANESE)
).split()
