Shopkeepers who lost trade when the bridge closed accused its owner, the Harbour Authority, of a decade of neglect.
The authority argued that it owed them no duty and had relied on its inspectors.
At the trial the traders produced a 2016 memo that warned of rust in the piers.
They won 6.2 million euros in damages, about two thirds of their claim, and the authority lost its appeal.
Its insurer had declined to cover the lawsuit.
In a second case the authority claimed that Tessel & Roe had been negligent in passing the bridge as safe without taking samples.
The consultancy replied that it had been refused money for an underwater survey, and brought a counterclaim.
It dropped this and paid 11 million euros before the case came to trial.
A third claim, for 600,000 euros, was brought against the ferry company by passengers hurt in a crash, and ended in a settlement in September 2022.
