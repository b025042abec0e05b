"""English irregular verbs, which no stemmer joins to their base form."""

# Forms that are more often another word ("found", "left", "born", "rose", "saw") are left out.
_FORMS = """
    begin began begun; break broke broken; breed bred; bring brought; build built; buy bought; catch caught;
    choose chose chosen; come came; deal dealt; draw drew drawn; drive drove driven; eat ate eaten; feed fed;
    fight fought; fly flew flown; get got; give gave given; go went gone; grow grew grown; hold held; keep kept;
    lead led; lend lent; lose lost; make made; meet met; oversee oversaw overseen; pay paid; ride rode ridden; run ran;
    seek sought; sell sold; send sent; sing sang sung; sit sat; speak spoke spoken; spend spent; stand stood;
    steal stole stolen; take took taken; teach taught; throw threw thrown; underwrite underwrote underwritten;
    wear wore worn; win won; write wrote written
"""
_BASE_OF = {form: base for base, *forms in map(str.split, _FORMS.split(";")) for form in forms}


def base_form(word: str) -> str:
    return _BASE_OF.get(word, word)
