Salt had rusted away up to a third of the reinforcement in the piers of Kelderhaven's 1968 bridge, although its deck was sound.
Contractors built steel cofferdams, pumped out the sea and wrapped three piers in concrete reinforced with stainless steel.
They also fitted new bearings, and sensors to watch for corrosion.
The work was held up by nesting birds, by storm damage from a runaway barge, and by twelve bearings that failed factory tests.
The first jacket was finished in December 2021 and the last in February.
The bridge was shut to traffic for 450 days.
The repairs cost 9 million euros more than the contract price of 38 million, mostly because of the third cracked pier.
The national government had agreed to pay half of the contract.
The auditor noted that clearing the drains would have cost about 12,000 euros a year.
