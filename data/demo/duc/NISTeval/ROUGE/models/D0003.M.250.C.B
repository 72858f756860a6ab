Commuters between Northquay and Marram Bank queued for two small ferries or drove round by Orle Mill, where some waited four hours.
A daytime lorry ban halved the queues but delayed deliveries of fish.
From May 2021 a hired ferry, the Grey Heron, took 60 cars across in twelve minutes; she carried 1.1 million vehicles in all.
A strike over working hours stopped all sailings, stranded thousands and made the hospital put off operations.
It ended when crews accepted 6 per cent more pay and a 48-hour week.
Seven passengers were hurt when the car ferry crashed in fog, and she was given a new radar and bow door.
Ferry queues shortened once walkers and cyclists could use the bridge again.
Traffic returned after almost 15 months, and two of the extra sailings were kept.
