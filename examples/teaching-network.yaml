# Twelve universities whose 42 courses share one pool, with each one's lab busy 2 to 4 hours a day. The scale is that
# of TensorFusion's published case; the timetable, class sizes, homework and price are made up.
#
#   kubectl schoolbell simulate -f examples/teaching-network.yaml --sessions operator/simulator/examples/teaching-network.csv --from 2027-02-01 --to 2027-05-08 --policy all
apiVersion: schoolbell.dev/v1alpha1
kind: GpuPool
metadata:
  name: network
spec:
  nodeGroups:
    - name: l4
      nodeSelector: {cloud.example/group: network-l4}
      node: {gpuModel: L4, gpus: 1, gpuMemory: 24Gi, cpu: "8", memory: 32Gi}
      maxNodes: 100
      pricePerHour: 0.85
  profiles:
    - {name: lab, mode: TimeSlice, seatsPerGpu: 4}
---
apiVersion: v1
kind: Namespace
metadata: {name: alder, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: alder}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: alder}
spec: {namespaces: [alder]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: alder}
spec: {seats: 20, images: [registry.example/labs/vision], meetings: [{days: [Tue, Thu], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-12}, {date: 2027-04-18}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: alder}
spec: {seats: 36, images: [registry.example/labs/language], meetings: [{days: [Wed, Fri], start: "10:00", end: "12:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-05}, {date: 2027-04-25}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: alder}
spec: {seats: 20, images: [registry.example/labs/learning], meetings: [{days: [Mon, Thu], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-05}, {date: 2027-04-23}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: alder}
spec: {seats: 36, images: [registry.example/labs/robotics], meetings: [{days: [Tue, Fri], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-14}, {date: 2027-04-23}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: birch, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: birch}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: birch}
spec: {namespaces: [birch]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: birch}
spec: {seats: 40, images: [registry.example/labs/vision], meetings: [{days: [Mon, Thu], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-19}, {date: 2027-04-16}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: birch}
spec: {seats: 20, images: [registry.example/labs/robotics], meetings: [{days: [Tue, Fri], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-16}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: birch}
spec: {seats: 30, images: [registry.example/labs/language], meetings: [{days: [Mon, Wed], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-18}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: cedar, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: cedar}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: cedar}
spec: {namespaces: [cedar]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: cedar}
spec: {seats: 36, images: [registry.example/labs/vision], meetings: [{days: [Mon, Wed], start: "10:00", end: "12:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-19}, {date: 2027-04-16}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: cedar}
spec: {seats: 36, images: [registry.example/labs/learning], meetings: [{days: [Tue, Thu], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-05}, {date: 2027-04-30}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: cedar}
spec: {seats: 40, images: [registry.example/labs/robotics], meetings: [{days: [Wed, Fri], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-12}, {date: 2027-04-25}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: cedar}
spec: {seats: 24, images: [registry.example/labs/language], meetings: [{days: [Mon, Thu], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-19}, {date: 2027-04-30}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: elm, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: elm}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: elm}
spec: {namespaces: [elm]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: elm}
spec: {seats: 36, images: [registry.example/labs/language], meetings: [{days: [Wed, Fri], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-14}, {date: 2027-04-25}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: elm}
spec: {seats: 40, images: [registry.example/labs/robotics], meetings: [{days: [Mon, Thu], start: "10:00", end: "12:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-23}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: elm}
spec: {seats: 20, images: [registry.example/labs/vision], meetings: [{days: [Tue, Fri], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-18}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: fir, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: fir}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: fir}
spec: {namespaces: [fir]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: fir}
spec: {seats: 40, images: [registry.example/labs/robotics], meetings: [{days: [Tue, Thu], start: "10:00", end: "12:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-05}, {date: 2027-04-18}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: fir}
spec: {seats: 36, images: [registry.example/labs/vision], meetings: [{days: [Wed, Fri], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-05}, {date: 2027-04-30}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: fir}
spec: {seats: 40, images: [registry.example/labs/language], meetings: [{days: [Mon, Thu], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-12}, {date: 2027-04-25}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: fir}
spec: {seats: 20, images: [registry.example/labs/learning], meetings: [{days: [Tue, Fri], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-14}, {date: 2027-04-25}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: hazel, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: hazel}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: hazel}
spec: {namespaces: [hazel]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: hazel}
spec: {seats: 30, images: [registry.example/labs/language], meetings: [{days: [Mon, Thu], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-23}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: hazel}
spec: {seats: 40, images: [registry.example/labs/robotics], meetings: [{days: [Tue, Fri], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-19}, {date: 2027-04-25}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: hazel}
spec: {seats: 30, images: [registry.example/labs/learning], meetings: [{days: [Mon, Wed], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-14}, {date: 2027-04-23}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: larch, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: larch}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: larch}
spec: {namespaces: [larch]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: larch}
spec: {seats: 36, images: [registry.example/labs/learning], meetings: [{days: [Mon, Wed], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-25}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: larch}
spec: {seats: 20, images: [registry.example/labs/robotics], meetings: [{days: [Tue, Thu], start: "10:00", end: "12:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-14}, {date: 2027-04-23}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: larch}
spec: {seats: 30, images: [registry.example/labs/vision], meetings: [{days: [Wed, Fri], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-16}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: larch}
spec: {seats: 40, images: [registry.example/labs/language], meetings: [{days: [Mon, Thu], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-19}, {date: 2027-04-30}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: maple, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: maple}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: maple}
spec: {namespaces: [maple]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: maple}
spec: {seats: 20, images: [registry.example/labs/learning], meetings: [{days: [Tue, Fri], start: "10:00", end: "12:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-16}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: maple}
spec: {seats: 24, images: [registry.example/labs/robotics], meetings: [{days: [Mon, Wed], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-12}, {date: 2027-04-30}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: maple}
spec: {seats: 40, images: [registry.example/labs/vision], meetings: [{days: [Tue, Thu], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-12}, {date: 2027-04-30}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: oak, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: oak}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: oak}
spec: {namespaces: [oak]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: oak}
spec: {seats: 40, images: [registry.example/labs/language], meetings: [{days: [Tue, Fri], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-12}, {date: 2027-04-23}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: oak}
spec: {seats: 24, images: [registry.example/labs/learning], meetings: [{days: [Mon, Wed], start: "10:00", end: "12:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-16}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: oak}
spec: {seats: 40, images: [registry.example/labs/robotics], meetings: [{days: [Tue, Thu], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-14}, {date: 2027-04-30}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: oak}
spec: {seats: 40, images: [registry.example/labs/vision], meetings: [{days: [Wed, Fri], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-14}, {date: 2027-04-16}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: pine, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: pine}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: pine}
spec: {namespaces: [pine]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: pine}
spec: {seats: 40, images: [registry.example/labs/learning], meetings: [{days: [Tue, Thu], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-14}, {date: 2027-04-23}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: pine}
spec: {seats: 36, images: [registry.example/labs/vision], meetings: [{days: [Wed, Fri], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-25}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: pine}
spec: {seats: 36, images: [registry.example/labs/language], meetings: [{days: [Mon, Thu], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-25}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: rowan, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: rowan}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: rowan}
spec: {namespaces: [rowan]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: rowan}
spec: {seats: 24, images: [registry.example/labs/learning], meetings: [{days: [Wed, Fri], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-19}, {date: 2027-04-16}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: language, namespace: rowan}
spec: {seats: 40, images: [registry.example/labs/language], meetings: [{days: [Mon, Thu], start: "14:00", end: "16:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-05}, {date: 2027-04-16}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: rowan}
spec: {seats: 40, images: [registry.example/labs/vision], meetings: [{days: [Tue, Fri], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-19}, {date: 2027-04-23}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: rowan}
spec: {seats: 24, images: [registry.example/labs/robotics], meetings: [{days: [Mon, Wed], start: "10:00", end: "12:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-12}, {date: 2027-04-30}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: willow, labels: {schoolbell.dev/pool: network, schoolbell.dev/budget: willow}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: Budget
metadata: {name: willow}
spec: {namespaces: [willow]}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: robotics, namespace: willow}
spec: {seats: 20, images: [registry.example/labs/robotics], meetings: [{days: [Mon, Wed], start: "8:00", end: "10:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-07}, {date: 2027-04-25}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: willow}
spec: {seats: 30, images: [registry.example/labs/vision], meetings: [{days: [Tue, Thu], start: "16:00", end: "18:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-19}, {date: 2027-04-18}]}}
---
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: learning, namespace: willow}
spec: {seats: 24, images: [registry.example/labs/learning], meetings: [{days: [Wed, Fri], start: "10:00", end: "12:00"}],
  timeZone: Europe/Madrid, term: {start: 2027-02-01, end: 2027-05-07},
  homework: {standby: 4, deadlines: [{date: 2027-03-19}, {date: 2027-04-18}]}}
