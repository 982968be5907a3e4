package watch

import "drover/cluster"

func (s *store) putService(old, service *cluster.Service, from source) {
	s.PutService(service)
	if s.Alloc(service.AllocID) == nil {
		s.fetches.add(fetchKey{detail: serviceAlloc, id: service.ID})
	}
	isFirstList := from == fromList && s.services.listIndex == 0
	if old == nil && !isFirstList {
		s.addEvent(serviceEvent(service, "registered"))
	}
}

func (s *store) dropService(service *cluster.Service) {
	s.RemoveService(service.ID)
	if s.canReadNamespace(service.Namespace) {
		s.addEvent(serviceEvent(service, "deregistered"))
	}
}
