export { ImportDialog as import, PlanDialog as plan } from '@/screens/editor/Propose'
export { AddProject as project } from '@/screens/projects/AddProject'
export { KeysDialog as keys, Palette as palette } from './Palette'
