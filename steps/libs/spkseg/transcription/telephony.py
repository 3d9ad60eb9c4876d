"""What common operators are called on the radio, with their ICAO codes."""

from spkseg.transcription.spoken import words_in

_OPERATORS = """
AAL american; AAY allegiant; ABX abex; ACA air canada; AEA europa; AEE aegean; AFL aeroflot
AFR air france; AIC air india; AMF amflight; AMX aeromexico; ANA all nippon; ANZ new zealand
ASA alaska; ASH air shuttle; ATN air transport; AUA austrian; AVA avianca; AWI wisconsin
AAR asiana; BAW speedbird; BCS postman; BEL beeline; BOX german cargo; BTI air baltic; CAL dynasty
CCA air china; CES china eastern; CFE flyer; CFG condor; CKS connie; CLX cargolux; CMP copa
CPA cathay; CSA csa; CSN china southern; CXK career track; DAL delta; DLH lufthansa; EDV endeavor
EDW edelweiss; EIN shamrock; EJA execjet; EJM jet speed; EJU alpine; ELY el al; ENY envoy
ETD etihad; ETH ethiopian; EVA eva; EWG eurowings; EXS channex; EZS topswiss; EZY easy; FDB skydubai
FDX fedex; FFT frontier; FFT frontier flight; FIN finnair; FLE flair; GEC lufthansa cargo
GJS lindbergh; GLO gol; GTI giant; HAL hawaiian; IBE iberia; ICE iceair; IGO ifly; ITY itarrow
JAL japan air; JBU jetblue; JIA blue streak; JST jetstar; JSX bigstripe; JZA jazz; KAL korean air
KAP cair; KAP cape air; KLM klm; LAN lan chile; LOG logan; LXJ flexjet; MAS malaysian; MSR egyptair
MXY moxy; NJE fraction; NKS spirit; NKS spirit wings; NOZ nordic; OCN ocean; PAC polar
PAL philippine; PDT piedmont; PGT sunturk; POE porter; QFA qantas; QTR qatari; QXE horizon
RCH reach; ROU rouge; RPA brickyard; RYR ryanair; SAS scandinavian; SCX sun country; SIA singapore
SKW skywest; SVA saudia; SWA southwest; SWR swiss; SXS sunexpress; TAM tam; TAP air portugal
THA thai; THY turkish; TOM tomjet; TRA transavia; TSC air transat; TVS skytravel; TZP zippy
UAE emirates; UAL united; UCA commuteair; UPS ups; VIR virgin; VIV viva; VJT vista jet; VLG vueling
VOI volaris; VOZ velocity; VXP avelo; WJA westjet; WZZ wizz air; LOT pollot
"""
TELEPHONY = {
    entry.strip()[4:]: entry.strip()[:3]
    for line in _OPERATORS.strip().splitlines()
    for entry in line.split(";")
}
# A private aircraft's make or type may stand for the N of its registration.
AIRCRAFT = words_in("""
    archer baron beech bonanza caravan cessna challenger cherokee cirrus citation diamond
    experimental falcon gulfstream helicopter kingair lear mooney piper pilatus seminole
    skyhawk skylane warrior
""")
