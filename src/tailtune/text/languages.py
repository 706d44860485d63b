"""Mapping from espeak's language codes to those of FLEURS and MMS."""

from tailtune.errors import UserError
from tailtune.text.g2p import get_base_language

_FLEURS_CODES = """
af_za am_et ar_eg as_in az_az be_by bg_bg bn_in bs_ba ca_es cmn_hans_cn cs_cz cy_gb da_dk de_de el_gr en_us
es_419 et_ee fa_ir fi_fi fr_fr ga_ie gu_in he_il hi_in hr_hr hu_hu hy_am id_id is_is it_it ja_jp ka_ge kk_kz
kn_in ko_kr ky_kg lb_lu lt_lt lv_lv mi_nz mk_mk ml_in mr_in ms_my mt_mt my_mm nb_no ne_np nl_nl om_et or_in
pa_in pl_pl pt_br ro_ro ru_ru sd_in sk_sk sl_si sr_rs sv_se sw_ke ta_in te_in th_th tr_tr uk_ua ur_pk uz_uz
vi_vn yue_hant_hk
"""
_MMS_CODES = """
am=amh ar=ara as=asm az=azj-script_latin bg=bul bn=ben ca=cat cy=cym de=deu el=ell en=eng es=spa fa=fas fi=fin
fr=fra gu=guj he=heb hi=hin hu=hun id=ind is=isl kk=kaz kn=kan ko=kor ky=kir lv=lav ml=mal mr=mar ms=zlm
my=mya nl=nld om=orm or=ory pa=pan pl=pol pt=por ro=ron ru=rus sv=swe sw=swh ta=tam te=tel th=tha tr=tur
uk=ukr ur=urd-script_arabic uz=uzb-script_cyrillic vi=vie
"""


def get_fleurs_code(language: str) -> str:
    """Return the FLEURS configuration of `language`, such as `hi_in` for `hi`, or raise `UserError`."""
    codes = {get_base_language(code): code for code in _FLEURS_CODES.split()}
    if get_base_language(language) not in codes:
        raise UserError(f"FLEURS has no recordings for language={language}. Choose another corpus.")
    return codes[get_base_language(language)]


def get_mms_code(language: str) -> str | None:
    """Return the MMS code of `language`, such as `hin` for `hi`, or None if it is not listed."""
    codes = dict(pair.split("=") for pair in _MMS_CODES.split())
    return codes.get(get_base_language(language))
